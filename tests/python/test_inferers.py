"""`voxaug.inferers` beside `monai.inferers`."""

import pickle

import monai
import pytest
import torch
from monai.data import MetaTensor
from torch.nn import functional

import voxaug.inferers as ours

pytestmark = pytest.mark.any_monai


def network(windows):
    """It sees a voxel's place in its window, and the other windows of the batch."""
    ramp = torch.arange(windows[0, 0].numel(), device=windows.device).view(windows.shape[2:]) % 7
    first = windows[:, :1]
    return torch.cat([first * 2, windows.flip(-1) + ramp, first + windows.flatten()[0]], 1)


def images(device, *shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(1)).to(device)


def assert_same(inputs, *arguments, exact=True, **options):
    result = ours.sliding_window_inference(inputs, *arguments, **options)
    expected = monai.inferers.sliding_window_inference(inputs, *arguments, **options)
    assert type(result) is type(expected)
    torch.testing.assert_close(result, expected, **({"rtol": 0, "atol": 0} if exact else {}))
    return result


@pytest.fixture
def natively(monkeypatch):
    """Fails a call that is handed to MONAI."""
    monkeypatch.setattr("voxaug.inferers._sliding_window.inferers", None)


@pytest.mark.usefixtures("natively")
class TestNative:
    @pytest.mark.parametrize(
        ("shape", "roi"),
        [
            ((2, 2, 21, 17, 13), (8, 9, 5)),
            ((1, 1, 7, 30, 5), (12, 8, 8)),
            ((3, 1, 33, 20), 16),
            ((1, 2, 19, 10), (-1, 4)),
            ((2, 1, 40), (9,)),
        ],
    )
    @pytest.mark.parametrize("overlap", [0, 0.25, 0.7])
    @pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
    def test_constant_weights_give_the_same_bits(self, shape, roi, overlap, dtype, device):
        assert_same(images(device, *shape).to(dtype), roi, 3, network, overlap, cval=0.5)

    @pytest.mark.parametrize("sigma", [0.125, (0.3, 0.05, 1.0)])
    def test_gaussian_weights(self, sigma, device):
        inputs = images(device, 2, 1, 21, 17, 13)
        assert_same(inputs, (8, 9, 16), 4, network, (0.5, 0.2, 0), "gaussian", sigma, exact=False)

    @pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
    def test_a_weight_map_and_half_scores_give_the_same_bits(self, dtype, device):
        weights = 0.1 + images(device, 8, 9, 5).abs()
        half = lambda windows: network(windows).to(dtype)
        assert_same(
            images(device, 1, 1, 21, 17, 13), (8, 9, 5), 2, half, 0.5, roi_weight_map=weights
        )

    @pytest.mark.parametrize("mode", ["reflect", "replicate", "circular"])
    def test_padding(self, mode, device):
        assert_same(images(device, 1, 2, 7, 20, 6), (12, 8, 9), 2, network, padding_mode=mode)

    @pytest.mark.parametrize("shape", [(2, 1, 24, 20), (1, 1, 6, 20)])
    def test_several_outputs_of_other_resolutions(self, shape, device):
        def outputs(x):
            return x + 1, functional.avg_pool2d(x, 2), functional.interpolate(x, scale_factor=2)

        inputs = images(device, *shape)
        assert_same(inputs, 8, 3, outputs, 0.5)
        assert_same(inputs, 8, 3, lambda x: [*outputs(x)][:2], 0.5, "gaussian", exact=False)
        assert_same(inputs, 8, 3, lambda x: dict(zip("abc", outputs(x), strict=True)), 0.5)

    def test_coordinates_and_arguments_reach_the_network(self, device):
        calls = []

        def recording(windows, places, gain, *, shift):
            calls.append(places)
            return windows * gain + shift

        unset = 0.25, "constant", 0.125, "constant", 0.0, None, None, False, None, None, None, -1
        assert_same(images(device, 2, 1, 5, 20), 8, 4, recording, *unset, True, 3, shift=1)
        assert calls[:2] == calls[2:]

    def test_a_condition_is_cut_like_the_input(self, device):
        inputs = images(device, 2, 1, 8, 8)
        roi = 8 if monai.__version__ < "1.5" else 5
        assert_same(inputs, roi, 2, lambda x, condition: x * condition, condition=inputs + 1)

    def test_a_function_processes_each_batch(self, device):
        process = lambda outputs, windows, weights: (
            [outputs[0] - 1],
            weights * (2 + windows[0, 0].sign()),
        )
        assert_same(images(device, 1, 1, 20, 17), 8, 2, network, process_fn=process)

    def test_weights_at_the_outputs_resolution(self, device):
        halve = lambda x: torch.nn.functional.avg_pool2d(x, 2)
        process = lambda outputs, windows, weights: (outputs, 1 + halve(windows[:1].abs()))
        assert_same(images(device, 1, 1, 20, 16), 8, 2, halve, 0.5, process_fn=process)

    @pytest.mark.parametrize(("steps", "dim"), [(1, -1), (2, 0), (3, 1), (9, 2)])
    def test_buffers(self, steps, dim, device):
        options = {"buffer_steps": steps, "buffer_dim": dim, "device": "cpu", "exact": False}
        result = assert_same(images(device, 2, 1, 21, 6, 23), 8, 3, network, 0.5, **options)
        assert result.device.type == "cpu"

    def test_the_network_and_the_result_on_other_devices(self, device):
        assert_same(images("cpu", 1, 1, 20, 17), 8, 2, network, sw_device=device)
        assert_same(images(device, 1, 1, 20, 17), 8, 2, network, device="cpu")

    def test_a_metatensor_keeps_its_metadata(self, device):
        inputs = MetaTensor(images(device, 1, 1, 20, 17), meta={"name": "scan"})
        inputs.applied_operations = [{"class": "Flip"}]
        result = assert_same(inputs, 8, 2, network)
        assert (result.meta["name"], result.applied_operations) == ("scan", [{"class": "Flip"}])

    def test_a_real_network_under_autocast(self, device):
        unet = monai.networks.nets.UNet(3, 1, 3, (4, 8), (2,)).to(device).eval()
        with torch.inference_mode(), torch.autocast(device):
            assert_same(images(device, 1, 1, 20, 17, 12), 8, 4, unet, 0.5)

    @pytest.mark.parametrize(
        ("name", "options"),
        [
            ("SlidingWindowInferer", {"roi_size": (8, 8, 8), "cache_roi_weight_map": True}),
            ("SlidingWindowInferer", {"roi_size": 8, "cpu_thresh": 100, "sw_batch_size": 3}),
            ("SlidingWindowInfererAdapt", {"roi_size": 8, "overlap": 0.5}),
            ("SliceInferer", {"roi_size": (8, 8), "spatial_dim": 1, "sw_batch_size": 5}),
        ],
    )
    def test_the_classes(self, name, options, device, monkeypatch):
        inputs, theirs = images(device, 1, 1, 20, 7, 12), getattr(monai.inferers, name)
        expected = theirs(**options)(inputs, network)
        monkeypatch.setattr("monai.inferers.inferer.sliding_window_inference", None)
        inferer = pickle.loads(pickle.dumps(getattr(ours, name)(**options)))
        assert isinstance(inferer, theirs)
        torch.testing.assert_close(inferer(inputs, network), expected, rtol=0, atol=0)


def test_a_gradient_flows_and_no_window_runs_twice(device):
    gain, calls = torch.ones((), device=device, requires_grad=True), []
    counting = lambda windows: calls.append(0) or windows * gain
    inputs = images(device, 1, 1, 16, 16)
    ours.sliding_window_inference(inputs, 8, 1, counting, 0).sum().backward()
    assert len(calls) == 4
    torch.testing.assert_close(gain.grad, inputs.sum())


def test_other_types_and_mistakes_are_monais(device):
    assert_same(images(device, 1, 1, 16, 16).double(), 8, 1, network)
    assert_same(images(device, 1, 1, 16, 16), 8, 1, lambda windows: windows.double())
    varying = lambda outputs, windows, weights: (outputs, weights * (2 + windows[0, 0].sign()))
    assert_same(images(device, 1, 1, 16, 16), 8, 1, network, process_fn=varying, buffer_steps=1)
    with pytest.raises(ValueError, match="overlap must be"):
        ours.sliding_window_inference(images(device, 1, 1, 16, 16), 8, 1, network, 1.0)


def test_other_names_are_monais():
    from voxaug.inferers.utils import sliding_window_inference

    assert ours.SimpleInferer is monai.inferers.SimpleInferer
    assert sliding_window_inference is ours.sliding_window_inference
