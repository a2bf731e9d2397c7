"""The settings in router.toml and the environment."""
