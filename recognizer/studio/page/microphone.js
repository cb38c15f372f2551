// The microphone, open only while a recording or a try is going on. It judges no sound.

import { Offline } from "./server.js";
import { sleep, ui, update } from "./store.js";
import { drawLevel } from "./view.js";

export const FRAMES_A_SECOND = 50;
const DEAF_SECONDS = 4;
const CAUSES = {
  NotAllowedError: "The browser may not use the microphone. Allow it beside the address bar, then try again.",
  NotFoundError: "No microphone was found. Connect one, then try again.",
  NotReadableError: "The microphone cannot be opened. Another program may be using it.",
};
const DEAF = "The browser passes on no sound. Check that the computer has a sound output, and that this page may play audio.";
// The browser's clean-up is made for calls: it swallows quiet sounds and changes from take to take.
const RAW = { channelCount: 1, echoCancellation: false, noiseSuppression: false, autoGainControl: false };

class Microphone {
  ending = null; // What the user asked for: "next", "stop" or "cancel".
  frames = [];
  forgotten = 0;
  context = new AudioContext(); // Made at the press itself, or it may never start.
  rate = this.context.sampleRate;

  get now() {
    return this.forgotten + this.frames.length;
  }

  /** Resolve once sound arrives, or once the user gives up. */
  async open() {
    await this.context.audioWorklet.addModule("capture.js").catch(() => {
      throw new Offline();
    });
    navigator.mediaDevices.getUserMedia({ audio: RAW }).then((stream) => this.connect(stream)).catch((error) => {
      this.fault = CAUSES[error.name] ?? `The microphone cannot be opened: ${error.message}`;
    });
    while (!this.now && !this.ending) await this.wait(20);
  }

  connect(stream) {
    this.stream = stream;
    if (this.isClosed) return this.close();
    stream.getAudioTracks()[0].onended = () => (this.fault = "The microphone was disconnected.");
    const mono = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
    this.node = new AudioWorkletNode(this.context, "capture", mono);
    this.source = this.context.createMediaStreamSource(stream);
    this.source.connect(this.node);
    this.context.resume();
    this.lastHeard = performance.now();
    let level = -100;
    this.node.port.onmessage = ({ data: frame }) => {
      this.frames.push(frame);
      this.lastHeard = performance.now();
      const peak = frame.reduce((most, sample) => Math.max(most, Math.abs(sample)), 1) / 32768;
      level = Math.max(20 * Math.log10(peak), level - 1); // It falls slowly enough to be read.
      drawLevel(level);
    };
  }

  /** Let some sound arrive, or throw if none can. */
  async wait(milliseconds) {
    await sleep(milliseconds);
    if (performance.now() - this.lastHeard > 1000 * DEAF_SECONDS) this.fault ??= DEAF;
    if (this.fault) throw new Error(this.fault);
  }

  samples(first, stop) {
    return new Blob(this.frames.slice(Math.max(first - this.forgotten, 0), Math.max(stop - this.forgotten, 0)));
  }

  wav(first, stop) {
    const samples = this.samples(first, stop);
    const monoPcm = 0x10001;
    const twoBytes = 0x100002; // A frame's bytes, and a sample's bits.
    const format = Uint32Array.of(16, monoPcm, this.rate, 2 * this.rate, twoBytes);
    const parts = ["RIFF", Uint32Array.of(36 + samples.size), "WAVEfmt ", format, "data", Uint32Array.of(samples.size)];
    return new Blob([...parts, samples], { type: "audio/wav" });
  }

  forgetBefore(frame) {
    this.forgotten += this.frames.splice(0, frame - this.forgotten).length;
  }

  close() {
    this.isClosed = true;
    if (this.node) this.node.port.onmessage = null;
    this.stream?.getTracks().forEach((track) => track.stop());
    if (this.context.state !== "closed") this.context.close();
  }
}

let microphone = null;

export function end(how) {
  if (microphone && microphone.ending !== "cancel") microphone.ending = how;
}

/** Run `use` with the microphone open. */
export async function withMicrophone(busy, use) {
  if (microphone) return;
  microphone = new Microphone();
  update({ busy, phase: "opening" });
  try {
    await microphone.open();
    if (!microphone.ending) await use(microphone);
  } finally {
    microphone.close();
    microphone = null;
    drawLevel(-Infinity);
    update({ busy: null, phase: null });
  }
}

export const isRecording = () => ui.busy !== null && ui.busy !== "try";
