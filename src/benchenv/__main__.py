from benchenv.cli import main

main()
