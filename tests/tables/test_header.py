import csv
import random

import pytest

from folkmoot.batch import Source
from folkmoot.errors import InputError


def texts(tmp_path, content, **columns):
    (tmp_path / "rows.csv").write_text(content)
    return [item.text for item in Source(tmp_path / "rows.csv", ["a", "b"], **columns)]


@pytest.mark.parametrize(
    "content",
    [
        ",text,type\n0,Where is my parcel?,text\n1,See the photo,image\n",
        "a,b,text\nid,category,Where is my parcel?\nx,y,See the photo\n",
        "text,type,\nWhere is my parcel?,text,a note\nSee the photo,image,\n",
        "Tickets,,\n,,\n,text,type\n0,Where is my parcel?,text\n1,See the photo,image\n",
        "Tickets\n\ntext\nWhere is my parcel?\nSee the photo\n",
        "sep=,\n# Exported today\ntext\nWhere is my parcel?\nSee the photo\n",
        "Exported by,Ann\n\nid,text\n1,Where is my parcel?\n2,See the photo\n",
        "id,text\n1,Where is my parcel?\nid,text\n2,See the photo\n",
    ],
)
def test_every_row_is_read(tmp_path, content):
    assert texts(tmp_path, content) == ["Where is my parcel?", "See the photo"]


@pytest.mark.parametrize(
    "content",
    [
        "msg_id,type,body\n1,text,Hello\n2,image,Bye\n",
        "msg_id,type,body\n\n1,text,Hello\n\n2,image,Bye\n",
        "msg_id,type,body,\n1,text,Hello,a note\n2,image,Bye,\n",
        "Messages\nmsg_id;type;body\n1;id;Hello\n2;text;Bye\n",
    ],
)
def test_a_cell_that_says_text_is_not_the_header(tmp_path, content):
    with pytest.raises(InputError, match=r"only 'msg_id', 'type', 'body'.*--text-column"):
        texts(tmp_path, content)
    assert texts(tmp_path, content, text="body") == ["Hello", "Bye"]


def test_commas_in_the_only_column_make_no_header(tmp_path):
    rows = ["Hello", "text, call or write", "id, text", "Bye", "text"]
    assert texts(tmp_path, "\n".join(["text", *rows])) == rows
    with pytest.raises(InputError, match="only 'message'"):
        texts(tmp_path, "\n".join(["message", *rows]))


def test_no_cells_make_a_row_vanish(tmp_path):
    chance = random.Random(0)
    words = ["text", "Text", "id", "category", "options", "7", "a, text", "id;text", "text|id|options"]
    for _ in range(200):
        header = chance.choice([[], [""]]) + chance.sample(["text", "x", "y"], 3)
        rows = [[chance.choice(words) for _ in header] for _ in range(chance.randint(1, 5))]
        with (tmp_path / "rows.csv").open("w", newline="") as file:
            title = chance.choice([[], [["Report"]], [["Report"], []]])
            csv.writer(file, delimiter=chance.choice(",;\t")).writerows([*title, header, *rows])
        found = [item.text for item in Source(tmp_path / "rows.csv", ["a", "b"])]
        assert found == [row[header.index("text")] for row in rows], (header, rows)


def test_stray_quotes_that_pair_up_do_not_swallow_rows(tmp_path):
    with pytest.raises(InputError, match=r"row 2 .*--no-quotes"):
        texts(tmp_path, 'id\ttext\n1\t"Never again\n2\tFine\n3\tIt is 24"\n')
    assert texts(tmp_path, 'id\ttext\n1\t"def f():\n\treturn 1"\n') == ["def f():\n\treturn 1"]
