imports:
  - $import record
  - $import torch
workers: 0
record: $record.Record()
network:
  _target_: torch.nn.Conv3d
  in_channels: 1
  out_channels: 2
  kernel_size: 1
preprocessing:
  _target_: Compose
  transforms:
    - {_target_: LoadImaged, keys: image, ensure_channel_first: true}
    - {_target_: Orientationd, keys: image, axcodes: RAS}
    - {_target_: Resized, keys: image, spatial_size: [16, 16, 12], mode: trilinear}
    - {_target_: ScaleIntensityd, keys: image}
    - {_target_: Flipd, keys: image, _disabled_: true}
dataset:
  _target_: Dataset
  data: "$[{'image': scan['image']} for scan in record.scans()]"
  transform: "@preprocessing"
loader: {_target_: ThreadDataLoader, dataset: "@dataset", num_workers: "@workers"}
evaluator:
  _target_: SupervisedEvaluator
  device: cpu
  val_data_loader: "@loader"
  network: "@network"
  postprocessing:
    _target_: Compose
    transforms:
      - {_target_: Activationsd, keys: pred, sigmoid: true}
      - {_target_: Invertd, keys: pred, transform: "@preprocessing", orig_keys: image}
      - "$lambda sample: @record.close(sample['pred'], sample['pred'].affine) or sample"
initialize:
  - $monai.utils.set_determinism(1)
run:
  - $[@evaluator.run() for _ in range(3)]
  - $@record.save(@output)
