from pith_server import run_server

run_server()
