from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from jaxmle.core.errors import InputError
from jaxmle.io import read_answers

pytestmark = pytest.mark.filterwarnings("error")

TEXT = "id,sad,café\n01,1,0\n1,0,\nNA,1,1\n"
ANSWERS = [[1, 0], [0, np.nan], [1, 1]]


def read(tmp_path, text, **arguments):
    (path := tmp_path / "answers.csv").write_bytes(text.encode())
    return read_answers(path, **arguments)


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        "\ufeff" + TEXT.replace("\n", "\r\n"),
        TEXT.replace(",", ";").replace(";1", ";1,0"),
        TEXT.replace("\n", ",\n,,,\n\n"),
        "Mood survey\n\n" + TEXT,
        TEXT.replace(",1", ",Yes").replace(",0", ",no"),
        TEXT.replace(",1", ",TRUE").replace(",0", ",FALSE").replace(",\n", ",NA\n"),
        TEXT.replace("id", "Participant ID"),
        TEXT.replace("id", ""),
        '"sad" "café"\n"01" 1 0\n"1" 0 NA\n"NA" 1 1\n',
        TEXT.replace(",\n", ",-99\n"),
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    answers = read(tmp_path, text, missing=-99)
    assert (answers.index.tolist(), answers.columns.tolist()) == (
        ["01", "1", "NA"],
        ["sad", "café"],
    )
    np.testing.assert_equal(answers.to_numpy(), ANSWERS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Details,Mood,\n" + TEXT, "above line 2"),
        (TEXT + "Total,1,1\n", "'Total', is read as a respondent"),
        (TEXT + "01,1,1\n", "'01' have several rows"),
    ],
)
def test_doubtful_rows_are_reported(tmp_path, text, message):
    with pytest.warns(UserWarning, match=message):
        np.testing.assert_equal(read(tmp_path, text)[:3].to_numpy(), ANSWERS)


def test_a_first_row_of_answers_is_not_lost_as_a_header(tmp_path):
    assert read(tmp_path, "1,0,1\n0,0,0\n").to_numpy().tolist() == [[1, 0, 1], [0, 0, 0]]
    assert read(tmp_path, "yes no\nno no\nyes yes\n").shape == (3, 2)
    assert read(tmp_path, "1\n-1\n1\n").shape == (3, 1)
    with pytest.raises(InputError, match="header=True"):
        read(tmp_path, "1,2,3\n0,1,0\n1,1,0\n")
    assert list(read(tmp_path, "1,2,3\n0,1,0\n1,1,0\n", header=True)) == ["1", "2", "3"]


def test_items_are_chosen_by_name_and_nothing_else_is_dropped(tmp_path):
    text = "name,site,case,sad\nAnn,x,1,0\nBo,y,0,1\nCy,x,0,1\n"
    assert list(read(tmp_path, text)) == ["site", "case", "sad"]
    assert list(read(tmp_path, text, items=["sad", "case"])) == ["sad", "case"]
    with pytest.raises(InputError, match="Did you mean 'sad'"):
        read(tmp_path, text, items=["Sad"])


def test_other_formats(tmp_path):
    np.save(tmp_path / "a.npy", ANSWERS)
    pd.DataFrame(ANSWERS, columns=["a", "b"]).to_excel(tmp_path / "a.xlsx", index=False)
    for name in "a.npy", "a.xlsx":
        np.testing.assert_equal(read_answers(tmp_path / name).to_numpy(), ANSWERS)
    answers = read_answers(Path(__file__).parent / "r" / "several.rda#answers")
    assert answers.index.tolist() == ["p1", "p2", "p3"]
    np.testing.assert_equal(answers.to_numpy(), [[1, 1, 1], [0, np.nan, 0], [np.nan, 0, np.nan]])


def test_real_answers_load(data):
    expected = pd.read_csv(data / "adhd" / "ADHD.csv")
    for name in "ADHD.csv", "ADHD.rda":
        answers = read_answers(data / "adhd" / name)
        assert answers.columns.tolist() == expected.columns.tolist()
        np.testing.assert_equal(answers.to_numpy(), expected.to_numpy())


def test_a_code_for_no_answer_is_not_a_category_among_words(tmp_path):
    answers = read(tmp_path, "sad,tired\nnever,-99\noften,never\n-99,often\n", missing=-99)
    assert answers.isna().to_numpy().tolist() == [[False, True], [False, False], [True, False]]


def test_items_on_a_scale_keep_its_words_even_if_one_lacks_the_third(tmp_path):
    text = "a,b,c\n" + "yes,no,maybe\nno,maybe,yes\nno,yes,no\n" * 2
    assert read(tmp_path, text)["a"].tolist() == ["yes", "no", "no"] * 2
    assert read(tmp_path, text, items=["a", "b"])["a"].tolist() == [1, 0, 0] * 2


def test_yes_and_no_in_other_languages(tmp_path):
    assert read(tmp_path, "a;b\nJa;Non\nnein;oui\n").to_numpy().tolist() == [[1, 0], [0, 1]]


def test_two_spellings_of_an_answer_are_reported(tmp_path):
    with pytest.warns(UserWarning, match="'Never', 'never' are read as different"):
        read(tmp_path, "sad,tired\nnever,often\noften,Never\n")
