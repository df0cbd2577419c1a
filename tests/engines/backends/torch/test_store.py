import sys

import torch

from structgen.engines.backends.torch.attention.store import KeyValueStore
from structgen.engines.decoding.backend import Extent


def test_freeing_slots_leaves_their_neighbours_whole():
    store, ones = KeyValueStore(900), torch.ones(3, 900, 40)
    keys, values = store.write("layer", torch.arange(900), ones, ones)
    store.free(Extent(70, 730))
    for held in (keys, values):
        assert held[:, :70].all()
        assert held[:, 800:900].all()
        assert sys.platform != "linux" or not held[:, 100:770].any()
