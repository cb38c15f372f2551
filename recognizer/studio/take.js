// One take in the making: where its word lies, when it is over, and its WAV file.

const FRAMES_A_SECOND = 50;
const LONGEST = 20 * FRAMES_A_SECOND;
const WAITING = 6 * FRAMES_A_SECOND; // What is kept while nobody speaks.
const MARGIN = 15; // Kept on both sides of the word, for its faint ends.
const SYLLABLE = 4; // A shorter burst is a click.
const KEY_PRESS = 12; // A sound that is over by now came from starting the take.
const FAINTEST_DB = -75;
const OVER_NOISE_DB = 9;
const UNDER_PEAK_DB = 35;

/** Return a frame's level above about 150 Hz, so that hum and rumble do not count. */
function decibels(frame) {
  const follow = (2 * Math.PI * 150) / (frame.length * FRAMES_A_SECOND);
  let low = frame[0];
  let sum = 0;
  for (const sample of frame) {
    low += follow * (sample - low);
    sum += (sample - low) ** 2;
  }
  return Math.max(10 * Math.log10(sum / frame.length), FAINTEST_DB);
}

export class Take {
  frames = [];
  levels = [];
  dropped = 0;

  /** A pause of 0 seconds leaves the ending to the user. */
  constructor(rate, pauseSeconds) {
    this.rate = rate;
    this.pause = pauseSeconds * FRAMES_A_SECOND || Infinity;
  }

  /** Add a frame, and say whether the take is over. */
  add(frame) {
    this.frames.push(frame);
    this.levels.push(decibels(frame));
    const word = this.word();
    const count = this.frames.length;
    if (word && (count - word.end >= this.pause || count - word.start >= LONGEST - MARGIN)) {
      return true;
    }
    if (word ? count > LONGEST : count > WAITING) {
      this.frames.shift();
      this.levels.shift();
      this.dropped += 1;
    }
    return false;
  }

  /** Find the word afresh, since the room's level may become clear only after it. */
  word() {
    const ranked = Float32Array.from(this.levels).sort();
    const noise = ranked[Math.floor(ranked.length / 5)];
    const loud = Math.max(noise + OVER_NOISE_DB, ranked.at(-1) - UNDER_PEAK_DB);
    let word = null;
    let run = 0;
    this.levels.forEach((level, at) => {
      run = level > loud ? run + 1 : 0;
      if (run >= SYLLABLE && at + this.dropped >= KEY_PRESS) {
        word = { start: word?.start ?? at + 1 - run, end: at + 1 };
      }
    });
    return word;
  }

  /** Return the word with its margins, or all there is if no word stands out, as 16-bit WAV. */
  wav() {
    const { start, end } = this.word() ?? { start: 0, end: Infinity };
    const frames = this.frames.slice(Math.max(start - MARGIN, 0), end + MARGIN);
    const size = 2 * frames.length * frames[0].length;
    const file = new DataView(new ArrayBuffer(44 + size));
    const text = (at, letters) => new Uint8Array(file.buffer).set(new TextEncoder().encode(letters), at);
    text(0, "RIFF");
    text(8, "WAVEfmt ");
    text(36, "data");
    const numbers = { 4: 36 + size, 16: 16, 24: this.rate, 28: 2 * this.rate, 40: size };
    for (const [at, value] of Object.entries(numbers)) file.setUint32(at, value, true);
    const shorts = { 20: 1, 22: 1, 32: 2, 34: 16 }; // PCM, mono, 2 bytes a sample, 16 bits.
    for (const [at, value] of Object.entries(shorts)) file.setUint16(at, value, true);
    let at = 44;
    for (const frame of frames) {
      for (const sample of frame) {
        file.setInt16(at, Math.round(32767 * Math.max(-1, Math.min(1, sample))), true);
        at += 2;
      }
    }
    return new Blob([file], { type: "audio/wav" });
  }
}
