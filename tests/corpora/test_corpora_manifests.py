"""Manifests as people type them and spreadsheets save them, and lists of takes."""

from pathlib import Path

import numpy as np
import pytest
from evaluation_cases import DEMO, clips, demo_model
from hypothesis import given, settings
from hypothesis import strategies as st

import recognizer
from recognizer import corpora
from recognizer.corpora import Utterance
from recognizer.errors import CorpusError

CLEAN = "path,word,speaker\na/1.wav,007,ann\nb/2.wav,café,bo\nb/3.wav,it's on,NA\n"
ROWS = [("a/1.wav", "007", "ann"), ("b/2.wav", "café", "bo"), ("b/3.wav", "it's on", "NA")]


def table(pattern, header=("path", "word", "speaker"), rows=ROWS):
    return "".join(pattern.format(*row) + "\n" for row in [header, *rows])


def load(folder, text):
    path = folder / "list.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return corpora.load(path)


FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "empty rows": "\n,,\n" + CLEAN.replace("\n", "\n\n,,\n \n"),
    "title": "My words, 2024\n\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "comment": CLEAN + "# more to come\n",
    "header again": CLEAN + "Path,Word,Speaker\n",
    "columns in any case and order": table("{2},{1},{0}", ("PATH", "Word", "Speaker")),
    "other names": table("{},{},{}", ("File Name", "Label", "Speaker ID")),
    "rows in any order": table("{},{},{}", rows=ROWS[::-1]),
    "spaces": table(" {} , {} ,\xa0{} "),
    "quotes": table('"{}", "{}" ,"{}"'),
    "empty columns": table(",{},{},{},,"),
    "another column": table('{};{};{};"a note, with a comma"'),
    "an unquoted comma": table("{};{};{};length, in s"),
    "decomposed": CLEAN.replace("é", "e\u0301"),
    "backslashes": CLEAN.replace("/", "\\"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_dialect_gives_the_same_utterances(tmp_path, form):
    expected = [(tmp_path / path, word, speaker) for path, word, speaker in ROWS]
    found = load(tmp_path, FORMS[form]).utterances
    assert [(Path(u.path), u.word, u.speaker) for u in found] == expected


def test_the_order_does_not_depend_on_the_speakers(tmp_path):
    rows = [("1.wav", "yes", "zoe"), ("2.wav", "yes", "ann")]
    known, unknown = (load(tmp_path, table(p, rows=rows)).utterances for p in ("{},{},{}", "{},{}"))
    assert [u.path for u in known] == [u.path for u in unknown]
    assert [u.speaker for u in unknown] == [None, None]


def test_times_select_a_part_and_repeats_are_noted(tmp_path):
    corpus = load(tmp_path, "path;word;start;end\na.wav;no;0,5;1\na.wav;no;2;\na.wav;no;2;\n")
    assert [(u.start, u.end) for u in corpus.utterances] == [(0.5, 1), (2, None), (2, None)]
    assert "again in 1 row" in corpus.notes[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.encode("cp1252"), "line 3: not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("path,word\na,b".encode("utf-16-le"), "not UTF-8"),
        ("", "no header"),
        ("a.wav,yes\n", "no header"),
        ("path,word\n", "no recordings"),
        ("path,word,Word\na,b,c\n", "ambiguous"),
        ("path,label,text\na,b,c\n", "ambiguous.*label and text"),
        ("path,word\na.wav,yes,please\n", "line 2: more cells"),
        ("path,word,speaker\n\na.wav,,ann\n", "line 3: the word is missing"),
        ("path,word\na.wav;yes\n", "line 2: the word is missing"),
        ('path,word,note\na.wav,yes,"oh\nb.wav,no,\n', "line 2: a quote"),
        ('path,word\na.wav,"yes\nb.wav,no"\n', "line 2: the word spans lines"),
    ],
)
def test_a_bad_manifest_names_the_cause(tmp_path, text, cause):
    with pytest.raises(CorpusError, match=rf"list\.csv.*{cause}"):
        load(tmp_path, text)


PIECES = st.sampled_from([*',;\t"\r\n\\ #\ufeff', "path", "word", "start", "1", "a.wav", "é"])


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from([b"", b"path,word\n", b"path;word;start;end\n", CLEAN.encode()]),
    st.binary() | st.lists(PIECES | st.text(max_size=2)).map(lambda p: "".join(p).encode()),
)
def test_any_bytes_give_a_corpus_or_our_error(tmp_path_factory, start, rest):
    try:
        corpus = load(tmp_path_factory.getbasetemp(), start + rest)
    except CorpusError as error:
        assert "list.csv" in str(error) and "\n" not in str(error)
    else:
        assert corpus.utterances and all(u.path and u.word for u in corpus.utterances)


def test_a_list_of_takes_is_a_corpus():
    corpus = corpora.load(iter([(Path("b.wav"), 7, 1), Utterance("a.wav", "cafe\u0301")]))
    assert corpus.utterances == (Utterance("b.wav", "7", "1"), Utterance("a.wav", "café"))
    assert corpora.load(corpus) is corpus


def test_takes_in_memory_are_ordered_by_their_samples_when_names_tie():
    takes = [Utterance("take", "yes", samples=np.full(3, n), rate=8000) for n in range(4)]
    forward, backward = (corpora.load(order).utterances for order in (takes, takes[::-1]))
    assert [u.samples[0] for u in forward] == [u.samples[0] for u in backward]


@pytest.mark.parametrize("take", ["ab", ("a.wav",), ("a.wav", " "), ("a.wav", None), (1, "yes")])
def test_a_bad_take_is_refused_by_number(take):
    with pytest.raises(CorpusError, match="take 2"):
        corpora.load([("a.wav", "yes"), take])


@pytest.mark.parametrize(
    ("header", "times"),
    [
        ("start_time,end_time", "1.5,2"),
        ("StartTime,EndTime", "1.5,2"),
        ("start,stop", "1.5,2"),
        ("Start (s),End (s)", "1.5,2"),
        ("Begin Time (s),End Time (s)", "1.5,2"),
        ("begin,end", "1.5,2"),
        ("start,duration", "1.5,0.5"),
        ("offset,duration", "1.5,0.5"),
        ("onset,offset", "1.5,2"),
        ("tmin,tmax", "1.5,2"),
        ("start_ms,end_ms", "1500,2000"),
        ("start,end,duration,start_date", "1.5,2,60,2024-05-01"),
    ],
)
def test_times_are_read_under_their_common_names(tmp_path, header, times):
    (take,) = load(tmp_path, f"path,word,{header}\na.wav,yes,{times}\n").utterances
    assert (take.start, take.end) == (1.5, 2)


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ("start_sample,end_sample", "start_sample is not in seconds"),
        ("from,to", "under 'from' and 'to' are times"),
        ("start,ende", "under 'ende' are times"),
        ("offset,size", "column offset"),
        ("begin,onset", "begin and onset"),
    ],
)
def test_times_that_cannot_be_read_are_refused_by_name(tmp_path, header, cause):
    with pytest.raises(CorpusError, match=cause):
        load(tmp_path, f"path,word,{header}\na.wav,yes,1,2\na.wav,no,3,4\n")


def test_other_columns_with_our_rarer_headers_do_no_harm(tmp_path):
    (take,) = load(tmp_path, "file,word,link,set,subset\na.wav,yes,https://a,1,b\n").utterances
    assert (Path(take.path).name, take.word) == ("a.wav", "yes")


def test_a_duration_alone_cuts_nothing(tmp_path):
    (take,) = load(tmp_path, "file,class,duration\na.wav,yes,0.5\n").utterances
    assert (take.word, take.start, take.end) == ("yes", None, None)


def test_a_split_column_is_an_official_split(tmp_path):
    text = "file,class,split\n1.wav,a,train\n2.wav,b,Test\n3.wav,c,validation\n"
    assert [take.word for take in load(tmp_path, text).utterances] == ["a"]
    tested = corpora.load(tmp_path / "list.csv", purpose="test")
    assert [take.word for take in tested.utterances] == ["b"] and "2 clips of" in tested.notes[1]
    assert load(tmp_path, "file,class,split\n2.wav,b,test\n").split is None
    with pytest.raises(CorpusError, match="line 5: the split is 'extra'"):
        load(tmp_path, text + "4.wav,d,extra\n")


def test_our_results_give_their_labels_and_never_the_predictions(tmp_path):
    takes = clips("test", {"go": "=1+1", "yes": "no"})
    recognizer.evaluate(demo_model(), takes).save_csv(tmp_path / "results.csv")
    assert set(corpora.load(tmp_path / "results.csv").utterances) == set(takes)
    with pytest.raises(CorpusError, match="word and label agree in some rows"):
        load(tmp_path, "path,label,word\n1.wav,no,no\n2.wav,no,yes\n")


def test_our_results_may_be_saved_in_another_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(DEMO)
    recognizer.evaluate(demo_model(), "test.csv").save_csv(tmp_path / "results.csv")
    assert not recognizer.evaluate(demo_model(), tmp_path / "results.csv").unreadable


def test_labels_that_look_alike_are_one_word(tmp_path):
    alike = ["turn on", "turn  on", "turn\xa0on", "turn on\u200b", "\u200eturn\xad on"]
    persian = ["می\u200cروم", "می\u200cروم", "میروم"]
    rows = [(f"{n}.wav", word, "") for n, word in enumerate(alike + persian)]
    words = [take.word for take in load(tmp_path, table("{},{},{}", rows=rows)).utterances]
    assert words == [alike[0]] * 5 + [persian[0]] * 3


def test_labels_that_differ_in_case_are_named(tmp_path):
    rows = [(f"{n}.wav", word, "") for n, word in enumerate("bBBB")]
    with pytest.raises(CorpusError, match=r"'B' \(3 takes\) and 'b' \(1 take\).*0\.wav"):
        load(tmp_path, table("{},{},{}", rows=rows))
    assert "'B' (1 take) and 'b'" in load(tmp_path, table("{},{},{}", rows=rows[:2])).notes[0]


def test_labels_are_spelled_as_the_model_spells_them():
    takes = [take for take in clips("test", {"go": "g\u200do", "up": "Up"}) if take.word != "no"]
    report = recognizer.evaluate(demo_model(), takes)
    assert report.missing_labels == {"Up": 8}
    assert any("'Up' differs only in case from the model's word 'up'" in w for w in report.warnings)
    with pytest.raises(CorpusError, match=r"'Up'.*'up'"):
        recognizer.add(demo_model(), [take for take in takes if take.word == "Up"])
