"""The manual's examples that use PyTorch."""

import pytest
import timm
import torch
import transformers
from support import hub_models, pages
from torchvision.models import detection


def classifier(name, pretrained, num_classes):
    assert timm.is_model(name)
    return torch.nn.Sequential(torch.nn.Conv2d(3, num_classes, 224), torch.nn.Flatten())


def mask_r_cnn(num_classes, weights_backbone, min_size):
    backbone = torch.nn.Conv2d(3, 4, 16, 16)
    backbone.out_channels = 4
    anchors = detection.anchor_utils.AnchorGenerator(((16, 32),), ((1.0,),))
    small = {"rpn_anchor_generator": anchors, "box_batch_size_per_image": 8}
    return detection.MaskRCNN(backbone, num_classes, min_size, **small)


def detr(name, num_labels, ignore_mismatched_sizes):
    backbone = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4)
    small = {"encoder_layers": 1, "decoder_layers": 1, "d_model": 32, "num_queries": 5}
    config = transformers.DetrConfig(backbone_config=backbone, num_labels=num_labels, **small)
    return transformers.DetrForObjectDetection(config)


def whisper(name):
    small = {"d_model": 4, "encoder_layers": 0, "decoder_layers": 1, "decoder_attention_heads": 1}
    return transformers.WhisperForConditionalGeneration(transformers.WhisperConfig(**small))


def language_model(name, dtype):
    return transformers.GPT2LMHeadModel(transformers.GPT2Config(n_embd=4, n_layer=1, n_head=1))


@pytest.fixture(autouse=True)
def small_models(monkeypatch):
    """Tiny models stand in for pretrained ones, and a Trainer takes one step."""
    load, arguments = transformers.AutoTokenizer.from_pretrained, transformers.TrainingArguments
    start = arguments.__init__

    def one_step(self, *given, **named):
        start(self, *given, **named | {"max_steps": 1, "per_device_train_batch_size": 1})

    monkeypatch.setattr(arguments, "__init__", one_step)
    monkeypatch.setattr(timm, "create_model", classifier)
    monkeypatch.setattr(detection, "maskrcnn_resnet50_fpn", mask_r_cnn)
    for loader, stand_in in {
        transformers.AutoTokenizer: lambda name: load(hub_models.folder(name.partition("/")[2])),
        transformers.AutoModelForCausalLM: language_model,
        transformers.DetrForObjectDetection: detr,
        transformers.WhisperForConditionalGeneration: whisper,
    }.items():
        monkeypatch.setattr(loader, "from_pretrained", stand_in)


@pytest.mark.parametrize("page", pages.pages_for("torch"))
def test_the_examples_of_a_page_run(page):
    names = pages.run_page(page, "torch", gpu=torch.cuda.is_available())
    if pages.is_guide(pages.ROOT / page):
        assert all(weights.isfinite().all() for weights in names["model"].parameters())
