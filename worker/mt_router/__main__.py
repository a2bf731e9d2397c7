from mt_router.cli.app import main

main()
