"""Write one clip as people's tools save it. Needs sox and ffmpeg."""

import subprocess
from pathlib import Path

# Name: sox's options for the output, and its effects.
SOX = {
    "8bit.wav": ("-b 8", "gain -n -1"),
    "24bit.wav": ("-b 24", ""),
    "float.wav": ("-e float -b 32", ""),
    "big-endian.wav": ("-B", ""),
    "telephone.wav": ("-r 8000 -e mu-law", ""),
    "adpcm.wav": ("-e ima-adpcm", ""),
    "44k-stereo.wav": ("-r 44100 -c 2", ""),
    "96k.wav": ("-r 96000", ""),
    "192k-8-channels.wav": ("-r 192000 -c 8", ""),
    "right-channel-only.wav": ("", "remix 0 1"),
    "opposite-phase.wav": ("", "remix 1 1v-1"),
    "quiet.wav": ("-b 24", "gain -30"),
    "offset.wav": ("", "gain -6 dcshift 0.2"),
    "padded.wav": ("", "pad 3 3"),
    "SPHERE.WAV": ("-t sph", ""),
    "clip.flac": ("", ""),
    "clip.aiff": ("", ""),
}
FFMPEG = {
    "rf64.wav": "-rf64 always",
    "clip.mp3": "",
    "clip.ogg": "",
    "phone.m4a": "-ar 44100",
    "browser-webm.wav": "-c:a libopus -f webm",
}
PIPED = {"piped.wav": "wav", "piped.flac": "flac"}
SAME = ("plain.wav", "length-zero.wav", *SOX, *FFMPEG, *PIPED)
REFUSED = ("empty.wav", "cut-header.wav", "cut-data.wav", "web-page.wav")


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def ffmpeg(source, *arguments):
    return run("ffmpeg", "-nostdin", "-loglevel", "error", "-y", "-i", source, *arguments)


def write_forms(clip, folder):
    """Fill folder/same/, which must give the clip's word, and folder/refused/. Return the two."""
    same, refused = Path(folder, "same"), Path(folder, "refused")
    same.mkdir(parents=True)
    refused.mkdir()
    plain = same / "plain.wav"
    run("sox", "-V1", "-R", clip, "-b", "16", plain)
    for name, (options, effects) in SOX.items():
        run("sox", "-V1", "-R", plain, *options.split(), same / name, *effects.split())
    ffmpeg(plain, *(part for name, how in FFMPEG.items() for part in (*how.split(), same / name)))
    for name, container in PIPED.items():
        (same / name).write_bytes(ffmpeg(plain, "-f", container, "-"))
    data = plain.read_bytes()
    # A recorder that stopped before it filled in the two length fields.
    (same / "length-zero.wav").write_bytes(data[:4] + bytes(4) + data[8:40] + bytes(4) + data[44:])

    (refused / "empty.wav").write_bytes(b"")
    (refused / "cut-header.wav").write_bytes(data[:30])
    (refused / "cut-data.wav").write_bytes(data[: len(data) // 3])
    (refused / "web-page.wav").write_bytes(b"<html>404 Not Found</html>\n")
    return same, refused
