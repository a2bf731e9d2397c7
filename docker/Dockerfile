# Build from the repository's root: docker build -f docker/Dockerfile -t mt-router:0.1.0 .
FROM python:3.14-slim AS install
RUN pip install --no-cache-dir uv
COPY . /src
ARG EXTRA=""
RUN sh /src/docker/install.sh /src /opt/mt-router "$EXTRA"

FROM python:3.14-slim
COPY --from=install /opt/mt-router /opt/mt-router
RUN install -d -o 10001 -g 10001 /var/lib/mt-router
ENV MT_ROUTER_CONFIG=/etc/mt-router/router.toml MT_ROUTER_HTTP__HOST=0.0.0.0
USER 10001:10001
EXPOSE 8080 9464 9465
ENTRYPOINT ["/opt/mt-router/entrypoint.sh"]
CMD ["serve"]
