from latentia.cli import app

app(prog_name="latentia")
