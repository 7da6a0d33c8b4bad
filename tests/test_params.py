import pandas as pd
import pytest

from aqlib import files, params
from aqlib.errors import InputError

NAMES = [
    "../x",
    "=1+1",
    "'=2",
    "<script>",
    "NO",
    "No",
    "NA",
    "007",
    "新竹",
    "台北",
    "-a",
    "a/b",
    "a b",
]


def load_params(tmp_path, text):
    (tmp_path / "mine.yml").write_text(text, encoding="utf-8")
    return params.load_study(tmp_path / "mine.yml")


def test_own_files_use_strict_protocol_and_keep_scalars_as_text(tmp_path):
    for name in "b.csv", "a.csv":
        (tmp_path / name).touch()
    study = load_params(
        tmp_path,
        "files: '*.csv'\nstations: [NO, 010]\nalsabagh: {learning_rate: 1e-3}\n"
        "read: {timezone: +05:30}",
    )
    assert study.files == [str(tmp_path / "a.csv"), str(tmp_path / "b.csv")]
    assert (study.kind, study.title, study.protocols) == ("own", "mine", ("strict",))
    assert (study.stations, study.read) == (["NO", "010"], {"timezone": "+05:30"})
    assert (study.alsabagh.split, study.alsabagh.learning_rate) == ((70, 15, 15), 0.001)
    assert study.backtest.test_from is None
    assert params.load_study(study.model_dump(mode="json")) == study


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("staions: [A]", "Did you mean 'stations'"),
        ("alsabagh: {epohcs: 3}", "alsabagh: .*Did you mean 'epochs'"),
        ("pollutants: [pm25]", "Did you mean 'PM2.5'"),
        ("alsabagh: {epochs: 0}", "alsabagh.epochs"),
        ("version: 2", "version"),
        ("files: [a", "Cannot read"),
        ("", "must contain a mapping"),
        ("seed: 1\nseed: 2", "'seed' is repeated on line 2"),
    ],
)
def test_invalid_params_error_names_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load_params(tmp_path, text)


def test_version_key_is_accepted(tmp_path):
    assert load_params(tmp_path, "version: 1").version == 1


def test_make_slug_is_distinct_and_safe():
    slugs = [files.make_slug(name) for name in NAMES]
    assert len({slug.lower() for slug in slugs}) == len(NAMES)
    assert all(
        slug.isascii() and slug.replace("-", "").isalnum() and slug[0] != "-" for slug in slugs
    )


def test_csv_round_trip_keeps_names_and_guards_formulas(tmp_path):
    files.write_csv(pd.DataFrame({"station": NAMES, "value": -1.5}), tmp_path / "t.csv")
    assert files.read_csv(tmp_path / "t.csv").to_dict("list") == {
        "station": NAMES,
        "value": [-1.5] * len(NAMES),
    }
    assert not any(
        line[0] in "=+-@" for line in (tmp_path / "t.csv").read_text("utf-8").splitlines()
    )


def test_failed_atomic_write_keeps_previous_file(tmp_path):
    (tmp_path / "kept").write_text("old")
    with pytest.raises(OSError, match="space"), files.write_atomically(tmp_path / "kept") as path:
        path.write_text("half")
        raise OSError("No space left on device")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("kept", "old")]


def test_station_names_in_default_params_stay_text(project):
    path = project / "params/study.yml"
    path.write_text(path.read_text("utf-8").replace("stations: []", "stations: [NO, 010]"), "utf-8")
    assert params.load_study().stations == ["NO", "010"]
