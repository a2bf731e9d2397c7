"""Lets `python -m mt_router` run the command."""

from mt_router.cli.app import main

main()
