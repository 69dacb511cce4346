import pytest
from support import fill, run


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (["--fit", "rose=label:rozes"], "Did you mean 'roses'? It has: roses, tulips"),
        (["--fit", "tall", "--hold", "label:tulip"], "Did you mean 'tulips'?"),
        (["--fit", "rose=lable:roses"], "Did you mean 'label'?"),
        (["--fit", "label"], "as in label:roses"),
        (["--fit", "wet"], "'yse' under wet, which is not a number, yes or no. Correct that cell"),
        (["--fit", "rare"], "one side with fewer than two images"),
    ],
)
def test_a_mistake_in_the_labels_is_found_before_any_encoding(
    tmp_path, model_file, monkeypatch, options, advice
):
    monkeypatch.setattr(
        "latentia.api.directions.encode_sources", lambda *_, **__: pytest.fail("encoded")
    )
    rows = ["0,roses,1,yes,1", "1,roses,0,no,0", "2,tulips,1,yse,0", "3,tulips,0,no,0"]
    (tmp_path / "t.csv").write_text("\n".join(["file,label,tall,wet,rare", *rows]))
    command = ["directions", "labels", fill(tmp_path / "data", 4), "--labels", tmp_path / "t.csv"]
    command += ["--model", model_file, "--out", tmp_path / "new.safetensors"]
    assert advice in run(*command, *options, fails=True).stderr
