// Asks the checker, and says what its findings mean for the photo as a whole.
const PATIENCE_MS = 60_000;
let checker;

function ask(task, details) {
  checker ??= new Worker("/capture/checker.js");
  const { port1, port2 } = new MessageChannel();
  checker.postMessage({ task, ...details }, [port2]);
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => { // the phone may have ended it for its memory
      checker?.terminate();
      checker = null;
      reject(new Error("The checker does not answer."));
    }, PATIENCE_MS);
    port1.onmessage = ({ data }) => {
      clearTimeout(timer);
      data.error ? reject(new Error(data.error)) : resolve(data.result);
    };
  });
}

export const prepareChecker = () => ask("prepare");
export const readCode = (pixels) => ask("read", { pixels });
export const isUsable = (face) => !face.failed.some((each) => each.blocking);

// `gates` are those that the photographer should hear of, and `retake` says that the photo is of little use.
export async function checkPhoto(file, isPile, limits) {
  const found = await ask("check", { file, isPile, limits });
  // The next photo of a pile has the ends that this one cuts off.
  const faces = isPile ? found.filter((face) => !face.failed.some((each) => each.gate === "cut_off")) : found;
  if (!faces.length) return { faces, gates: ["no_face"], retake: true };
  const failed = faces.flatMap((face) => face.failed), count = (gate) => failed.filter((each) => each.gate === gate).length;
  const gates = [...new Set(failed.filter((each) => each.blocking || count(each.gate) > faces.length / 2).map((each) => each.gate))];
  return { faces, gates, retake: faces.filter(isUsable).length <= faces.length / 2 };
}
