"""The real sound that the encoder learns from. models/encoder.md credits each source.

No source holds Arabic, or a clip of a measured task. Two Debian packages are kept aside for
measuring: the talk of fillets-ng-data-nl, and the music of asterisk-moh-opsound-g722.
"""

import re
import struct
import subprocess
import tempfile
from pathlib import Path

import av
import numpy as np

from encoder.sounds import Recording
from recognizer import audio
from recognizer.errors import AudioError

HOUR = 3600
# Debian's packages, the files to take, and the most seconds. A match's groups name the voice.
SPEECH = {
    "asterisk": (
        [f"asterisk-core-sounds-{language}-g722" for language in ("en", "es", "fr", "it", "ru")]
        + ["asterisk-prompt-it-menardi-wav", "asterisk-prompt-es-co", "asterisk-prompt-fr-armelle"],
        r"/sounds/([^/]+)/(?!silence|.*beep|.*tone|.*monkeys).*\.(?:g722|wav|gsm)$",
        1.5 * HOUR,
    ),
    "fillets": (["fillets-ng-data-cs"], r"/cs/[^-/]*-(\w+)-[^/]*\.ogg$", 0.8 * HOUR),
    "gcin": (["gcin-voice"], r"/(\d)\.ogg$", 0.25 * HOUR),
    "hedgewars": (["hedgewars-data"], r"/voices/(?!Robot|Singer)([^/]+)/.*\.ogg$", HOUR),
    "kajongg": (["kajongg"], r"/voices/(.*)/[^/]*\.ogg$", HOUR),
    "klettres": (["klettres-data"], r"/klettres/(?!ar/)([^/]+)/.*\.ogg$", 0.4 * HOUR),
    "ktuberling": (["ktuberling-data"], r"/sounds/(?!sr@)([^/]+)/.*\.(?:ogg|wav|opus)$", HOUR),
    "qabcs": (["qabcs-data"], r"/abcs/(?!all/)([^/]+)/sounds/.*\.ogg$", HOUR),
    "tuxpaint": (["tuxpaint-stamps-default"], r"_desc(?!_ar)(\w*)\.(?:ogg|wav)$", 1.8 * HOUR),
}
NO_SPEECH = {
    "music": (
        ["drascula-music", "fillets-ng-data", "hedgewars-data"],
        r"/(audio|[Mm]usic)/[^/]*\.ogg$",
        HOUR,
    ),
    "noise": (
        ["bucklespring-data", "lincity-ng-data", "qabcs-data", "sonic-pi-samples"],
        r"/(buckle/wav|lincity-ng/sounds|noises|samples)/[^/]*\.(?:ogg|wav|flac)$",
        HOUR,
    ),
}
MUSIC_SECONDS = 50  # Of each track.
# Folders of the corpora's speech/, the most seconds, and what a name says of the voice and text.
UNLABELLED = {
    "an4": (HOUR, r"-(?P<voice>\w+)-"),
    "mandarin": (0.25 * HOUR, r"(?P<voice>)"),
    "orders": (HOUR, r"(?P<voice>.*)"),
    "phrases": (HOUR, r"(?P<voice>(?P<text>alexa|smart|view).*)"),
}


def unpacked(package, folder):
    """Return the folder of a Debian package's files. It is downloaded, and not installed."""
    if not (target := folder / package).exists():
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:
            subprocess.run(["apt-get", "download", package], cwd=scratch, check=True)
            subprocess.run(["dpkg-deb", "-x", *Path(scratch).glob("*.deb"), target], check=True)
    return target


def shuffled(items):
    return [items[at] for at in np.random.default_rng(0).permutation(len(items))]


def read(path):
    """Read any audio file, and the telephone formats that have no header."""
    if path.suffix not in (".g722", ".gsm"):
        return audio.read(path)
    with av.open(str(path), format=path.suffix[1:]) as file:
        frames = list(file.decode(audio=0))
    samples = np.concatenate([frame.to_ndarray()[0] for frame in frames])
    return audio.Audio(samples * np.float32(2**-15), frames[0].sample_rate)


def packaged(packages, pattern, folder):
    paths = sorted(path for name in packages for path in unpacked(name, folder).rglob("*.*"))
    for path in shuffled(paths):
        if (match := re.search(pattern, path.as_posix())) and not path.is_symlink():
            try:
                samples, rate = read(path)
            except AudioError:
                continue
            yield Recording(audio.Audio(samples[: MUSIC_SECONDS * rate], rate), match[1])


def unlabelled(folder, pattern):
    for path in shuffled(sorted(folder.glob("*.opus"))):
        named = re.search(pattern, path.stem).groupdict()
        yield Recording(audio.read(path), named["voice"], named.get("text"))


def amazon_queen(folder):
    """Yield the game's dialogue, but for the hero's, who would outweigh the other actors."""
    data = next(unpacked("flight-of-the-amazon-queen", folder).rglob("queen.1c")).read_bytes()
    table = data[15:][: 21 * int.from_bytes(data[13:15])]
    for name, _, offset, size in shuffled(list(struct.iter_unpack(">12sBII", table))):
        if match := re.match(rb"(\d\d)....P.\.SB|(C...)_.*\.SB", name):
            yield Recording(audio.read(data[offset : offset + size]), match[match.lastindex].hex())


def steel_sky(folder):
    """Yield the game's dialogue: packed 8-bit samples, which Debian's `ancient` unpacks."""
    game = next(unpacked("beneath-a-steel-sky", folder).rglob("sky.dsk"))
    data, table = game.read_bytes(), game.with_suffix(".dnr").read_bytes()[4:]
    with tempfile.TemporaryDirectory() as scratch:
        packed, plain = Path(scratch, "packed"), Path(scratch, "plain")
        for number, *fields in shuffled(list(struct.iter_unpack("<H3s3s", table))):
            offset, size = (int.from_bytes(field, "little") for field in fields)
            offset = (offset & 0x7FFFFF) << 4 * (offset >> 23)
            entry = data[offset : offset + (size & 0x3FFFFF)][22:]
            if 50000 <= number < 60000 and entry.startswith(b"RNC"):
                packed.write_bytes(entry)
                subprocess.run(["ancient", "decompress", packed, plain], check=True)
                samples = np.frombuffer(plain.read_bytes(), np.uint8)
                yield Recording(audio.from_samples(samples, 11025), str(number // 100))


def real(corpora, folder):
    """Return each source's recordings, which are read only when asked for, and the most seconds."""
    found = {
        name: (packaged(packages, pattern, folder), most)
        for name, (packages, pattern, most) in (SPEECH | NO_SPEECH).items()
    }
    for name, (most, pattern) in UNLABELLED.items():
        found[name] = unlabelled(corpora / "speech" / name, pattern), most
    return found | {
        "queen": (amazon_queen(folder), 2 * HOUR),
        "sky": (steel_sky(folder), 1.2 * HOUR),
    }
