"""Datasets, DataFrames and CSV files as the data of a Loader."""

import math
import shutil

import monai
import pytest
import torch

import voxaug
import voxaug.transforms as T
from loading import augmentation, entries, loader, patches, preparation, write_cases


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return write_cases(tmp_path_factory.mktemp("cases"), 3)


class Items(torch.utils.data.Dataset):
    def __init__(self, cases, transform=dict):
        self.cases, self.transform = cases, transform

    def __len__(self):
        return len(self.cases)

    def __getitem__(self, index):
        return self.transform(self.cases[index])


def whole_chain():
    return T.Compose(preparation() + augmentation())


DATASETS = {
    "MONAI's": lambda cases: (monai.data.Dataset(cases, whole_chain()), None),
    "MONAI's, bare": lambda cases: (monai.data.Dataset(cases), whole_chain()),
    "CacheDataset": lambda cases: (
        monai.data.CacheDataset(cases, T.Compose(preparation()), progress=False),
        augmentation(),
    ),
    "a Subset": lambda cases: (monai.data.Dataset(cases * 2, whole_chain())[3:], None),
    "torch's": lambda cases: (Items(cases, T.Compose(preparation())), augmentation()),
    "a Subset of torch's": lambda cases: (
        torch.utils.data.Subset(Items(cases[::-1]), [2, 1, 0]),
        whole_chain(),
    ),
}


@pytest.mark.parametrize("make", DATASETS.values(), ids=DATASETS)
def test_a_dataset_gives_the_batches_of_its_cases(make, cases):
    dataset, chain = make(cases)
    batches = voxaug.Loader(dataset, chain)
    assert batches.dataset is dataset
    assert patches(batches) == patches(loader(cases))


def test_a_dataset_with_a_cache_dir_is_not_asked_for_what_that_holds(cases, tmp_path):
    fetched = []
    dataset = Items(cases, lambda case: fetched.append(case) or case)
    with pytest.raises(voxaug.Error, match="cannot tell when a Items changes"):
        loader(dataset, cache_dir=tmp_path)
    for _ in range(2):
        fetched.clear()
        assert patches(loader(dataset, cache_dir=tmp_path, cache_key="a")) == patches(loader(cases))
    assert fetched == []
    len(loader(Items(cases[::-1], dataset.transform), cache_dir=tmp_path, cache_key="a"))
    assert len(entries(tmp_path)) == 6


def test_a_dataset_that_augments_its_items_itself_is_refused(cases):
    with pytest.raises(voxaug.Error, match="random steps of its transform must move"):
        voxaug.Loader(Items(cases, whole_chain()))
    with pytest.raises(voxaug.Error, match="random steps of its transform must move"):
        voxaug.Loader(Items(cases) + monai.data.Dataset(cases, whole_chain()))
    with pytest.warns(UserWarning, match="read once, so its random steps draw only once"):
        voxaug.Loader(monai.data.IterableDataset([{"a": torch.ones(1, 2)}], T.RandFlipd("a")))
    with pytest.warns(UserWarning, match="draws from the global generator of torch"):
        len(voxaug.Loader(Items(cases, lambda _: {"a": int(torch.rand(1) < 0)})))
    with pytest.raises(voxaug.Error, match="two different items for index"):
        len(voxaug.Loader(Items(cases, lambda _: {"image": torch.rand(1, 2, 2)})))
    with pytest.raises(voxaug.Error, match="case 0 must be a dictionary, got tuple"):
        len(voxaug.Loader(torch.utils.data.TensorDataset(torch.ones(1))))


def test_a_data_frame(cases):
    frame = pytest.importorskip("pandas").DataFrame(cases, [7, 8, 9]).assign(grade=[1, 2, 3])
    assert patches(loader(frame)) == patches(loader(cases))
    assert loader(frame).dataset == [case | {"grade": n + 1} for n, case in enumerate(cases)]


CLEAN = (
    "image,label,id,grade,weight,split\nscans/image0.nii.gz,scans/label0.nii.gz,007,1,0.5,scans\n"
)
TABLES = {
    "clean": CLEAN,
    "Excel's UTF-8": "\ufeff" + CLEAN.replace("\n", "\r\n").replace("/", "\\"),
    "German Excel": CLEAN.replace(",", ";").replace("0.5", "0,5"),
    "with a hint": "sep=;\r\n" + CLEAN.replace(",", ";"),
    "with its own delimiter": "sep=|\n" + CLEAN.replace(",", "|"),
    "tabs": CLEAN.replace(",", "\t"),
    "classic Mac": CLEAN.replace("\n", "\r"),
    "quoted": '"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"',
    "spaces": CLEAN.replace(",", " , "),
    "empty rows and columns": "\n" + CLEAN.replace("\n", ",,\n") + ",,,,,,,\n\n",
    "pandas": "," + CLEAN.replace("\n", "\n0,", 1),
}


@pytest.mark.parametrize("text", TABLES.values(), ids=TABLES)
def test_a_csv_file_as_spreadsheets_save_it(text, cases, tmp_path):
    (tmp_path / "scans").mkdir()
    files = {key: shutil.copy(path, tmp_path / "scans") for key, path in cases[0].items()}
    (tmp_path / "cases.csv").write_bytes(text.encode())
    batches = loader(tmp_path / "cases.csv")
    assert batches.dataset == [files | {"id": "007", "grade": 1, "weight": 0.5, "split": "scans"}]
    assert patches(batches) == patches(loader(cases[:1]))


def test_empty_cells(tmp_path):
    (tmp_path / "a.csv").write_text('label,age,note\na.csv,3,"=1, é"\n,,x\nb.nii,4,\n')
    first, second, third = voxaug.Loader(tmp_path / "a.csv").dataset
    assert first == {"label": str(tmp_path / "a.csv"), "age": 3, "note": "=1, é"}
    assert (list(second), math.isnan(second["age"])) == (["age", "note"], True)
    assert third == {"label": str(tmp_path / "b.nii"), "age": 4, "note": ""}


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("a\né\n".encode("cp1252"), "CSV UTF-8"),
        ("a\nb\n".encode("utf-16"), "CSV UTF-8"),
        ("a\nb\n".encode("utf-16-le"), "CSV UTF-8"),
        (b"", "expected a row of keys"),
        (b"a,b\n", "expected a row of keys"),
        (b"a,b\n1,2\n3\n", "line 3 has 1 cell"),
        (b"a,b\n1,2,3\n", "line 2 has more cells"),
        (b"a.csv\nb.nii\n", "must hold the keys, but has the file a.csv"),
        (b"a;b\n1.045;2\n", "1.045, whose point may be"),
        (b"a,a\n1,2\n", "column 1 needs a name of its own"),
        (b"a,,b\n1,2,3\n", "column 2 needs a name"),
        (b'a\n"1\n2\n', "unexpected end of data"),
    ],
)
def test_a_fault_in_a_csv_file_is_named(contents, message, tmp_path):
    (tmp_path / "a.csv").write_bytes(contents)
    with pytest.raises(voxaug.Error, match=f"a.csv: .*{message}"):
        voxaug.Loader(tmp_path / "a.csv")


def test_what_is_a_number(tmp_path):
    (tmp_path / "a.csv").write_text("a,b,id,c\n.5,NA,1.1,1\n+1,2,1.10,2\n#DIV/0!,inf,2,x\n")
    with pytest.warns(UserWarning, match="the column 'c' is text, since it has 'x'"):
        rows = voxaug.Loader(tmp_path / "a.csv").dataset
    columns = [[row[key] for row in rows] for key in ("a", "b", "id")]
    assert repr(columns) == "[[0.5, 1.0, nan], [nan, 2.0, inf], ['1.1', '1.10', '2']]"


def test_missing_values_and_dates_in_a_data_frame():
    pandas = pytest.importorskip("pandas")
    columns = {
        "path": [__file__, None],
        "site": ["a", None],
        "day": pandas.to_datetime(["2020-01-02", None]),
    }
    assert voxaug.Loader(pandas.DataFrame(columns)).dataset == [
        {"path": __file__, "site": "a", "day": "2020-01-02T00:00:00"},
        {"site": "", "day": ""},
    ]


def test_a_dataset_may_reuse_its_buffer():
    buffer = torch.zeros(1, 2, 2)
    [batch] = voxaug.Loader(Items(range(3), lambda n: {"image": buffer.fill_(n)}), None, 3)
    assert batch["image"][:, 0, 0, 0].tolist() == batch["case_index"].tolist()
