// The microphone, open only while a recording or a try is going on.

import { Take } from "./take.js";

const CAUSES = {
  NotAllowedError: "The browser may not use the microphone. Allow it beside the address bar, then try again.",
  NotFoundError: "No microphone was found. Connect one, then try again.",
  NotReadableError: "The microphone cannot be opened. Another program may be using it.",
};
// The browser's clean-up is made for calls: it swallows quiet sounds and changes from take to take.
const RAW = { channelCount: 1, echoCancellation: false, noiseSuppression: false, autoGainControl: false };

export class Microphone {
  ending = null; // "stop" keeps the take in progress; "cancel" drops it.

  /** `onLevel` gets the peak level in dB, 50 times a second. */
  async open(onLevel) {
    try {
      this.stream = await navigator.mediaDevices.getUserMedia({ audio: RAW });
    } catch (error) {
      throw new Error(CAUSES[error.name] ?? `The microphone cannot be opened: ${error.message}`);
    }
    this.stream.getAudioTracks()[0].onended = () => {
      this.lost = true;
      this.end("cancel");
    };
    this.context = new AudioContext();
    await this.context.audioWorklet.addModule("capture.js");
    const mono = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
    this.node = new AudioWorkletNode(this.context, "capture", mono);
    this.source = this.context.createMediaStreamSource(this.stream);
    this.source.connect(this.node);
    let level = -100;
    this.node.port.onmessage = ({ data: frame }) => {
      const peak = frame.reduce((most, sample) => Math.max(most, Math.abs(sample)), 1e-5);
      level = Math.max(20 * Math.log10(peak), level - 1); // It falls slowly enough to be read.
      onLevel(level);
      if (this.take?.add(frame)) this.finish(true);
    };
  }

  /** Resolve to the next take's WAV, or to null. With `eager`, Stop keeps even a faint take. */
  async next(pauseSeconds, eager) {
    let wav = null;
    if (!this.ending) {
      this.take = new Take(this.context.sampleRate, pauseSeconds);
      this.eager = eager;
      wav = await new Promise((resolve) => (this.resolve = resolve));
    }
    if (this.lost) throw new Error("The microphone was disconnected.");
    return wav;
  }

  finish(keep) {
    this.resolve(keep ? this.take.wav() : null);
    this.take = null;
  }

  /** End the take in progress, and with "stop" or "cancel" all later ones too. */
  end(how) {
    if (how !== "next") this.ending = how;
    if (!this.take) return;
    const worthKeeping = this.take.word() || (this.eager && this.take.frames.length > 10);
    if (how !== "next" || worthKeeping) this.finish(how !== "cancel" && worthKeeping);
  }

  close() {
    if (this.node) this.node.port.onmessage = null;
    this.stream?.getTracks().forEach((track) => track.stop());
    this.context?.close();
  }
}
