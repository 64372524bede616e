"""Damages a sound file in seeded ways, and checks that silt survives each."""

import random
import re


def check_damaged_copies(house, path, query, seed, count):
    """A flipped byte may go unnoticed, and a cut before the last bytes may not."""
    rng = random.Random(seed)
    sound = path.read_bytes()
    for trial in range(count):
        damaged = bytearray(sound)
        is_cut = trial % 8 == 0
        if is_cut:
            del damaged[rng.randrange(len(sound) - 1) :]
        else:
            for _ in range(rng.choice([1, 1, 4])):
                damaged[rng.randrange(len(sound))] ^= rng.choice(
                    [1, 0x80, 0xFF, rng.randrange(256)]
                )
        path.write_bytes(damaged)
        done = house.attempt(query, "--memory-limit", "256MB", "-o", house.result)
        # An Avro file that ends after a block is whole.
        if done.returncode == 0 and (not is_cut or damaged.endswith(sound[-16:])):
            continue
        assert done.returncode == 1, (trial, done.stderr)
        assert re.match(r"Error \[(?!OUT_OF_MEMORY)\w+\]", done.stderr), (trial, done.stderr)
        assert path.name in done.stderr, (trial, done.stderr)
