"""Routing and translation over HTTP. See docs/api.md."""
