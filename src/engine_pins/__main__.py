from engine_pins.cli.main import main

main(prog_name="pins")
