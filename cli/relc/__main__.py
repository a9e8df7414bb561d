from relc.main import main

main(prog_name="relc")
