"""Tell a format from its first bytes."""

import io
import re

HEAD_BYTES = 12
MPEG_SYNC = rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb\xfc\xfd]"
ADTS_SYNC = rb"\xff[\xf0\xf1\xf8\xf9]"
SIGNATURES = {
    "WAV": rb"(RIFF|RIFX|RF64|BW64)....WAVE|riff",
    "FLAC": rb"fLaC",
    "Ogg": rb"OggS",
    "MP3": rb"ID3[\x02-\x04]|" + MPEG_SYNC,
    "MP4": rb"....(ftyp|moov|mdat|wide)",
    "WebM": rb"\x1a\x45\xdf\xa3",
    "AAC": ADTS_SYNC,
    "AIFF": rb"FORM",
    "AMR": rb"#!AMR",
    "AU": rb"\.snd",
    "AVI": rb"RIFF....AVI ",
    "CAF": rb"caff",
    "SPHERE": rb"NIST_1A",
    "WavPack": rb"wvpk",
    "WMA": rb"\x30\x26\xb2\x75",
}

CHAINED_FRAMES = 3
LAYER_2_KBPS = (0, 32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384, 0)
LAYER_3_KBPS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
MPEG_2_KBPS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)
MPEG_1_RATES = (44_100, 48_000, 32_000)


def kind_of(head: bytes) -> str | None:
    return next((kind for kind, start in SIGNATURES.items() if re.match(start, head, re.S)), None)


def is_riff_wav(head: bytes) -> bool:
    return head[:4] == b"RIFF" and head[8:12] == b"WAVE"


def sniff(pipe: io.BufferedIOBase) -> tuple[bytes, bool]:
    """Read just enough to tell raw samples from a format. Return it, and True for a format.

    A signature of four bytes or more is no accident. The sync word of MP3 or AAC is one ordinary
    sample, so it counts only if it recurs where each frame says that the next begins.
    """
    head, at = pipe.read(HEAD_BYTES), 0
    if not re.match(MPEG_SYNC + b"|" + ADTS_SYNC, head):
        return head, kind_of(head) is not None
    for _ in range(CHAINED_FRAMES):
        if len(head) < at + HEAD_BYTES or (length := _frame_bytes(head[at:])) < 8:
            return head, False
        at += length
        head += pipe.read(at + HEAD_BYTES - len(head))
        if head[at : at + 2] != head[:2]:
            return head, False
    return head, True


def _frame_bytes(header: bytes) -> int:
    """Return the length that an ADTS or MPEG audio frame states, or 0 if it is no frame."""
    if re.match(ADTS_SYNC, header):
        return int.from_bytes(header[3:6]) >> 5 & 0x1FFF if header[2] >> 2 & 15 < 13 else 0
    version, layer_2 = header[1] >> 3 & 3, header[1] & 4
    speed, rate, padding = header[2] >> 4, header[2] >> 2 & 3, header[2] >> 1 & 1
    if rate == 3:
        return 0
    kbps = LAYER_2_KBPS if layer_2 else LAYER_3_KBPS if version == 3 else MPEG_2_KBPS
    # MPEG-2 halves both the rate and the samples in a frame. MPEG-2.5 halves the rate again.
    return (144_000 if version else 288_000) * kbps[speed] // MPEG_1_RATES[rate] + padding
