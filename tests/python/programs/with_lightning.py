"""Trains with Lightning, which builds the loader again around a sampler of its own."""

import lightning
import torch
from monai.data import CacheDataset, DataLoader, list_data_collate
from monai.utils import set_determinism

from record import Record, patches, scans

record = Record()


class Network(lightning.LightningModule):
    def __init__(self, workers):
        super().__init__()
        self.workers, self.layer = workers, torch.nn.Conv3d(1, 1, 1)

    def train_dataloader(self):
        dataset = CacheDataset(scans(), patches(), progress=False)
        options = {"batch_size": 1, "shuffle": True, "collate_fn": list_data_collate}
        return DataLoader(dataset, num_workers=self.workers, **options)

    def training_step(self, batch, _):
        record.exact(batch["image"], batch["label"])
        return (self.layer(batch["image"] / 1000) - batch["label"]).square().mean()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.01)


for workers in (0, 2):
    set_determinism(workers)
    network = Network(workers)
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    lightning.Trainer(accelerator="cpu", strategy="ddp", devices=1, max_epochs=3, **quiet).fit(
        network
    )
    record.close(network.layer.weight.detach())
record.save()
