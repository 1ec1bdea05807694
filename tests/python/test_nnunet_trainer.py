"""voxaug's trainers within nnU-Net: seeds, checkpoints, budgets, ranks and errors."""

import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from nnunetv2.training.dataloading.nnunet_dataset import nnUNetDatasetBlosc2, nnUNetDatasetNumpy
from nnunetv2.training.dataloading.utils import _convert_to_npy
from nnunetv2.training.nnUNetTrainer.nnUNetTrainer import nnUNetTrainer
from nnunetv2.utilities.find_objects import recursive_find_trainer_class_by_name as find_trainer

import voxaug
from nnunet_project import CLASSES, NAME, Project, point_to
from voxaug._command import main
from voxaug.nnunet import VoxaugMixin, _batches, nnUNetTrainerVoxaug, with_voxaug

pytestmark = pytest.mark.filterwarnings("ignore:.*lr_scheduler.step")


@pytest.fixture(autouse=True)
def _folders(tmp_path, monkeypatch):
    point_to(tmp_path, monkeypatch)


class Brief(nnUNetTrainer):
    """Notes each batch that it gets."""

    def initialize(self):
        self.num_epochs, self.save_every, self.seen = 3, 1, []
        self.num_iterations_per_epoch, self.num_val_iterations_per_epoch = 3, 2
        self.logger.plot_progress_png = lambda _: None
        super().initialize()

    def train_step(self, batch):
        self.seen.append(batch["data"].cpu())
        return super().train_step(batch)

    def validation_step(self, batch):
        self.seen.append(batch["data"].cpu())
        return super().validation_step(batch)


def trained(project, kind, device="cpu", checkpoint=None, epochs=3):
    trainer = project.trainer(kind, device)
    trainer.initialize()
    if checkpoint:
        trainer.load_checkpoint(f"{trainer.output_folder}/checkpoint_{checkpoint}.pth")
    trainer.num_epochs = epochs
    trainer.run_training()
    return trainer


def batches(project, count, device="cpu", kind=nnUNetTrainerVoxaug):
    trainer = project.trainer(kind, device)
    trainer._set_batch_size_and_oversample()
    loader, _ = trainer.get_dataloaders()
    taken = [next(loader) for _ in range(count)]
    loader.close()
    return taken


def same(first, second):
    return all(torch.equal(a, b) for a, b in zip(first, second, strict=True))


def test_a_seed_repeats_a_run_and_a_continued_one_has_its_batches(device, tmp_path, monkeypatch):
    monkeypatch.setattr(_batches, "_BATCHES_PER_PASS", 4)
    project, kind = Project().write(tmp_path), with_voxaug(Brief)
    monkeypatch.setenv("VOXAUG_SEED", "7")
    unbroken = trained(project, kind, device).seen
    assert len({batch.sum().item() for batch in unbroken}) == 15
    first = trained(project, kind, device, epochs=2).seen

    monkeypatch.delenv("VOXAUG_SEED")
    assert same(first + trained(project, kind, device, "final").seen, unbroken)
    assert not same(trained(project, kind, device).seen, trained(project, kind, device).seen)

    monkeypatch.setenv("VOXAUG_SEED", "8")
    with pytest.warns(UserWarning, match="the seed 8 replaces the checkpoint's"):
        trained(project, kind, device, "final", epochs=4)


def test_either_trainer_continues_the_others_run(tmp_path):
    project = Project().write(tmp_path)
    for epochs, kind in enumerate([Brief, with_voxaug(Brief), Brief, with_voxaug(Brief)], 1):
        trainer = trained(project, kind, checkpoint=epochs > 1 and "final", epochs=epochs)
        assert len(trainer.seen) == 5
    assert trainer.output_folder == f"{tmp_path}/results/{NAME}/Brief__nnUNetPlans__full/fold_all"


class Meddling(with_voxaug(Brief)):
    """Wraps its loaders, makes them anew for each epoch, and takes a batch at the very end."""

    def on_train_epoch_start(self):
        self.dataloader_train, self.dataloader_val = (
            map(dict, one) for one in self.get_dataloaders()
        )
        super().on_train_epoch_start()

    def on_train_end(self):
        super().on_train_end()
        self.last = next(self.dataloader_train)


def test_a_trainer_may_wrap_and_remake_its_loaders(tmp_path, monkeypatch):
    project = Project().write(tmp_path)
    monkeypatch.setenv("VOXAUG_SEED", "7")
    unbroken = trained(project, with_voxaug(Brief)).seen
    first = trained(project, Meddling, epochs=2)
    monkeypatch.delenv("VOXAUG_SEED")
    assert same(first.seen + trained(project, Meddling, checkpoint="final").seen, unbroken)
    assert torch.equal(first.last["data"], unbroken[10])


def test_unpacked_cases_keep_no_file_open(tmp_path, monkeypatch):
    project = Project(dataset_class=nnUNetDatasetNumpy).write(tmp_path)
    monkeypatch.setenv("VOXAUG_SEED", "0")
    packed = [batch["data"] for batch in batches(project, 9)]
    for file in project.folder.glob("*.npz"):
        _convert_to_npy(str(file))
    trainer = project.trainer(nnUNetTrainerVoxaug)
    trainer._set_batch_size_and_oversample()
    loader, _ = trainer.get_dataloaders()
    assert same([next(loader)["data"] for _ in packed], packed)
    assert str(project.folder) not in Path("/proc/self/maps").read_text()
    loader.close()


def test_a_dataset_that_loads_in_its_own_way_is_refused(tmp_path):
    class Raters(nnUNetDatasetBlosc2):
        def load_case(self, identifier):
            return super().load_case(identifier)

    class Own(nnUNetTrainerVoxaug):
        def get_tr_and_val_datasets(self):
            return [Raters(self.preprocessed_dataset_folder)] * 2

    with pytest.raises(voxaug.Error, match="Raters has its own load_case"):
        batches(Project().write(tmp_path), 1, kind=Own)


@pytest.mark.parametrize("patch", [(16, 16, 16), (16, 16)])
def test_the_budgets_decide_where_cases_lie_and_nothing_else(patch, device, tmp_path, monkeypatch):
    project, made = Project(patch, is_cascade=True).write(tmp_path), []

    class Watched(voxaug.Loader):
        def __iter__(self):
            made.append(self)
            return super().__iter__()

    monkeypatch.setattr(_batches, "Loader", Watched)
    monkeypatch.setenv("VOXAUG_SEED", "0")
    results = []
    for gpu, host in [(0, 0), (0, 0.0006), (0, 1), (int(device == "cuda"), 1)]:
        monkeypatch.setenv("VOXAUG_GPU_BUDGET", str(gpu))
        monkeypatch.setenv("VOXAUG_HOST_BUDGET", str(host))
        results.append([batch["data"] for batch in batches(project, 30, device)])
        held = made[-1].cached_bytes
        voxels = sum(torch.Size(shape).numel() for shape in project.shapes)
        assert held["host"] <= host * 2**30 / 2  # Validation has the other half.
        assert (held["gpu"] > 0) == (gpu > 0)
        assert (held["gpu"] + held["host"] >= 10 * voxels) == (host == 1)
    assert all(same(results[0], other) for other in results)


def centred_on_foreground(batch):
    return (batch["target"][0][:, 0, 8, 8, 8] > 0).cpu()


def run_rank(rank, root, project):
    torch.distributed.init_process_group("gloo", f"file://{root}/group", rank=rank, world_size=2)
    trainer = project.trainer(nnUNetTrainerVoxaug)
    trainer.device = torch.device("cpu")  # nnU-Net gives each rank a GPU.
    trainer._set_batch_size_and_oversample()
    _, loader = trainer.get_dataloaders()
    taken = [next(loader) for _ in range(40)]
    loader.close()
    torch.save((trainer._voxaug_state["seed"], taken), root / f"rank{rank}")
    torch.distributed.destroy_process_group()


def test_each_rank_has_its_batch_size_its_foreground_and_its_own_draws(tmp_path):
    project = Project(shapes=[(60, 60, 60)] * 2, batch_size=5).write(tmp_path)
    for name in ("case0.pkl", "case1.pkl"):  # Far from the edges, a patch is never moved.
        properties = pickle.loads((project.folder / name).read_bytes())
        for number, rows in properties["class_locations"].items():
            properties["class_locations"][number] = rows[(rows[:, 1:] >= 8).all(1)]
        (project.folder / name).write_bytes(pickle.dumps(properties))
    torch.multiprocessing.spawn(run_rank, (tmp_path, project), 2)

    (seed, first), (same_seed, second) = (torch.load(tmp_path / f"rank{n}") for n in range(2))
    assert seed == same_seed
    always = [torch.stack(list(map(centred_on_foreground, one))).all(0) for one in (first, second)]
    assert [one.tolist() for one in always] == [[False] * 3, [True] * 2]
    assert [one["keys"][0] for one in first] != [one["keys"][0] for one in second]


def test_any_scales_of_deep_supervision(tmp_path):
    class Uneven(nnUNetTrainerVoxaug):
        def _get_deep_supervision_scales(self):
            return [[1, 0.5, 0.5], 0.75, [0.3, 1, 0.125]]

    (batch,) = batches(Project().write(tmp_path), 1, kind=Uneven)
    assert [level.shape[2:] for level in batch["target"]] == [(16, 8, 8), (12,) * 3, (5, 16, 2)]


def cut_short(file):
    file.write_bytes(file.read_bytes()[:-300])


def with_locations(locations):
    return lambda file: file.write_bytes(pickle.dumps({"class_locations": locations}))


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("case1.b2nd", cut_short, ""),
        ("case1_seg.b2nd", os.remove, "case1_seg.b2nd"),
        ("case1.pkl", os.remove, "case1.pkl"),
        ("case1.pkl", cut_short, "truncated"),
        ("case1.pkl", with_locations({(-1, 0): [[0, 99, 0, 0]]}), "outside the shape"),
        ("case1.pkl", with_locations({1: [[0, 1, 1, 1]]}), "lack the annotated voxels"),
        ("case1.b2nd", lambda file: shutil.copy(file.with_stem("case0"), file), "shape"),
    ],
)
def test_an_error_names_the_case(name, damage, cause, tmp_path):
    project = Project(labels=CLASSES | {"ignore": 4}).write(tmp_path)
    damage(project.folder / name)
    with pytest.raises(voxaug.Error, match=f"(?=.*case1)(?=.*{cause})"):
        batches(project, 20)


@pytest.mark.parametrize(
    "method", ["get_training_transforms", "get_validation_transforms", "get_dataloaders"]
)
def test_a_trainer_whose_own_steps_would_be_bypassed_is_refused(method, tmp_path):
    own = type("Own", (nnUNetTrainer,), {method: lambda *_: None})

    class Mixed(VoxaugMixin, own):
        pass

    with pytest.raises(voxaug.Error, match=f"Mixed has its own {method}"):
        batches(Project().write(tmp_path), 1, kind=Mixed)


def test_nnunet_finds_the_trainers(capsys, monkeypatch):
    assert main(["nnunet", "trainers"]) == 0
    monkeypatch.setenv("nnUNet_extTrainer", capsys.readouterr().out.strip())
    for asked, wrapped in {
        "nnUNetTrainerVoxaug": "nnUNetTrainer",
        "nnUNetTrainerVoxaugDA5": "nnUNetTrainerDA5",
        "voxaug:nnUNetTrainerVoxaugDA5": "nnUNetTrainerDA5",
        "voxaug:nnUNetTrainer_5epochs": "nnUNetTrainer_5epochs",
    }.items():
        found = find_trainer(asked)
        assert (found.__name__, found.__bases__) == (wrapped, (VoxaugMixin, find_trainer(wrapped)))


def test_finding_a_trainer_does_not_import_monai():
    code = "import sys, voxaug.nnunet; sys.exit('monai' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("setting", [("--seed", "1.5"), ("--gpu-budget", "2GB")])
def test_a_bad_setting_is_named(setting, capsys):
    assert main(["nnunet", "train", "1", "2d", "0", *setting]) == 1
    assert setting[0] in capsys.readouterr().err
