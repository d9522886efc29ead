"""Losses for the torch kernel. Apart from `helpers`, which must not import torch."""

from torch.nn.functional import logsigmoid


def textbook(hidden, positive, negatives):
    return -logsigmoid((hidden * positive).sum(1)).sum() - logsigmoid(-(negatives * hidden[:, None]).sum(2)).sum()
