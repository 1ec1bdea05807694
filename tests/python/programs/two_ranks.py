"""Each of torchrun's ranks takes its share of the cases."""

import monai
import torch.distributed

from record import Record, patches, scans

torch.distributed.init_process_group("gloo")
record = Record()
for workers in (0, 2):
    monai.utils.set_determinism(workers + torch.distributed.get_rank())
    dataset = monai.data.CacheDataset(scans(), patches(), progress=False)
    sampler = monai.data.DistributedSampler(dataset, shuffle=True)
    loader = monai.data.DataLoader(dataset, sampler=sampler, num_workers=workers)
    for epoch in range(3):
        sampler.set_epoch(epoch)
        for batch in loader:
            record.exact(batch["image"], batch["label"])
ranks = [None, None]
torch.distributed.all_gather_object(ranks, record.entries)
if torch.distributed.get_rank() == 0:
    record.entries = ranks[0] + ranks[1]
    record.save()
torch.distributed.destroy_process_group()
