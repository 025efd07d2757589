// A worker that checks photos and reads codes, so that the viewfinder never stalls.
importScripts(
  "/static/libraries/tfjs/tf-core.es2017.min.js", "/static/libraries/tfjs/tf-backend-wasm.es2017.min.js", "/static/libraries/zxing-wasm/index.js",
  "network.js", "faces.js", "gates.js",
);
ZXingWASM.prepareZXingModule({ overrides: { locateFile: (name) => `/static/libraries/zxing-wasm/${name}` } });

let network;
async function loadNetwork() {
  tf.wasm.setWasmPaths("/static/libraries/tfjs/");
  await tf.setBackend("wasm");
  return faceNetwork(await (await fetch("/capture/segmenter")).arrayBuffer());
}

const tasks = {
  prepare: async () => void (network ??= await loadNetwork()),

  async check({ file, isPile, limits }) {
    await tasks.prepare();
    const photo = await createImageBitmap(file), found = findFaces(network, photo, isPile, limits.smallest_width);
    const faces = (isPile ? found : aimedAt(photo, found, limits)).map((face) => {
      const { x, y, wide, narrow, turn } = face, isSubject = wide * narrow > found[0].wide * found[0].narrow / 2;
      const judged = judge(photo, face, isSubject, limits);
      if (!isPile && isAside(photo, face, limits)) judged.failed.push({ gate: "off_centre", blocking: false });
      return { x, y, wide, narrow, turn, ...judged };
    });
    photo.close();
    return faces;
  },

  read: async ({ pixels }) => (await ZXingWASM.readBarcodes(pixels, { maxNumberOfSymbols: 1 }))[0]?.text,
};

let turn = Promise.resolve();
onmessage = ({ data, ports: [reply] }) => {
  turn = turn.then(() => tasks[data.task](data)).then((result) => reply.postMessage({ result }), (error) => reply.postMessage({ error: String(error) }));
};
