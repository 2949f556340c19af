from benchenv.cli import program

program()
