import monai
import pytest
import torch

from loading import (
    loader,
    patches,
    write_cases,
)
from parity import quietly


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return write_cases(tmp_path_factory.mktemp("cases"), 7)


def test_it_feeds_a_trainer_of_monais(cases):
    pytest.importorskip("ignite")
    seen = []
    network = torch.nn.Conv3d(1, 1, 1)
    trainer = monai.engines.SupervisedTrainer(
        "cpu",
        2,
        loader(cases, 4),
        network,
        torch.optim.SGD(network.parameters(), 0),
        torch.nn.MSELoss(),
        prepare_batch=lambda batch, *_, **__: (seen.append(batch), batch["image"], batch["label"])[
            1:
        ],
    )
    quietly(trainer.run)
    expected = loader(cases, 4)
    assert patches(seen) == patches(expected) + patches(expected)


def test_it_feeds_lightning_and_resumes_from_its_checkpoint(cases, tmp_path):
    lightning = pytest.importorskip("lightning")
    checkpoint = tmp_path / "mid_epoch.ckpt"
    seen = []

    class Module(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.network = torch.nn.Conv3d(1, 1, 1)

        def training_step(self, batch):
            seen.append(batch)
            return self.network(batch["image"]).mean()

        def on_train_batch_end(self, *_):
            if self.global_step == 6:
                self.trainer.save_checkpoint(checkpoint)

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0)

    def fit(steps, **options):
        trainer = lightning.Trainer(
            accelerator="cpu", max_steps=steps, barebones=True, default_root_dir=tmp_path
        )
        trainer.fit(Module(), loader(cases, 2), **options)

    quietly(lambda: fit(6))
    quietly(lambda: fit(12, ckpt_path=checkpoint))
    expected = loader(cases, 2)
    assert patches(seen) == [patch for _ in range(3) for patch in patches(expected)]
