// The shipped segmenter on TensorFlow.js: the layers of vision/segmenter/network.py, from the same weights file.
const NORM_EPSILON = 1e-5;
// MobileNetV3-Large's stages, as the weights name them: how many blocks, the first one's stride, and its activation.
const BACKBONE = [
  [[1, 1, "relu"], [2, 2, "relu"]],
  [[3, 2, "relu"]],
  [[4, 2, "swish"], [2, 1, "swish"]],
  [[3, 2, "swish"]],
];

function readSafetensors(buffer) {
  const length = Number(new DataView(buffer).getBigUint64(0, true));
  const header = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 8, length)));
  const halves = Float32Array.from({ length: 1 << 16 }, (_, bits) => {
    const exponent = (bits >> 10) & 31, fraction = (bits & 1023) / 1024;
    return (bits >> 15 ? -1 : 1) * (exponent ? 2 ** (exponent - 15) * (1 + fraction) : 2 ** -14 * fraction);
  });
  return (name) => {
    if (!header[name]) return null;
    const { dtype, shape, data_offsets: [from, to] } = header[name];
    const bytes = buffer.slice(8 + length + from, 8 + length + to);
    return tf.tensor(dtype === "F16" ? Float32Array.from(new Uint16Array(bytes), (bits) => halves[bits]) : new Float32Array(bytes), shape);
  };
}

// Gives a function from ImageData, whose sides are multiples of 32, to two logits for each pixel: face, and core.
function faceNetwork(buffer) {
  const weight = readSafetensors(buffer);
  const hardSigmoid = (x) => tf.div(tf.relu6(tf.add(x, 3)), 6);
  const chain = (...layers) => (x) => layers.reduce((input, layer) => {
    const output = tf.tidy(() => layer(input));
    if (input !== x) input.dispose(); // or a pile's picture would need hundreds of megabytes
    return output;
  }, x);

  function convolution(name, norm, activation = "linear", strides = 1) {
    const [filter, bias, depthwise] = tf.tidy(() => {
      let filter = weight(`${name}.weight`), bias = weight(`${name}.bias`) ?? tf.zeros([filter.shape[0]]);
      if (norm) {
        const scale = tf.div(weight(`${norm}.weight`), tf.sqrt(tf.add(weight(`${norm}.running_var`), NORM_EPSILON)));
        filter = tf.mul(filter, tf.reshape(scale, [-1, 1, 1, 1]));
        bias = tf.sub(weight(`${norm}.bias`), tf.mul(weight(`${norm}.running_mean`), scale));
      }
      const depthwise = filter.shape[1] === 1;
      return [tf.transpose(filter, depthwise ? [2, 3, 0, 1] : [2, 3, 1, 0]), bias, depthwise];
    });
    const apply = depthwise ? tf.fused.depthwiseConv2d : tf.fused.conv2d, isSwish = activation === "swish";
    return (x) => {
      const y = apply({ x, filter, bias, strides, pad: filter.shape[0] >> 1, activation: isSwish ? "linear" : activation });
      return isSwish ? tf.mul(y, hardSigmoid(y)) : y;
    };
  }

  function excitation(name) {
    if (!tf.tidy(() => weight(`${name}.conv_reduce.bias`) !== null)) return [];
    const gate = chain(convolution(`${name}.conv_reduce`, null, "relu"), convolution(`${name}.conv_expand`), hardSigmoid);
    return [(x) => tf.mul(x, gate(tf.mean(x, [1, 2], true)))];
  }

  function block(name, activation, stride) {
    const part = (layer, norm, ...rest) => convolution(`${name}.${layer}`, `${name}.${norm}`, ...rest);
    const layers = name === "down.0.0.0"
      ? chain(part("conv_dw", "bn1", activation), part("conv_pw", "bn2"))
      : chain(part("conv_pw", "bn1", activation), part("conv_dw", "bn2", activation, stride), ...excitation(`${name}.se`), part("conv_pwl", "bn3"));
    return (x) => {
      const y = layers(x);
      return tf.util.arraysEqual(x.shape, y.shape) ? tf.add(x, y) : y;
    };
  }

  const dense = (name) => convolution(`${name}.0`, `${name}.1`, "relu");
  const separable = (name) => chain(convolution(`${name}.0`), dense(`${name}.1`));
  const doubled = (x) => tf.image.resizeBilinear(x, [2 * x.shape[1], 2 * x.shape[2]], false, true);
  const stem = convolution("stem.0", "stem.1", "swish", 2);
  const down = BACKBONE.map((stages, level) => chain(...stages.flatMap(([count, stride, activation], stage) =>
    Array.from({ length: count }, (_, place) => block(`down.${level}.${stage}.${place}`, activation, place ? 1 : stride)))));
  const context = chain(separable("context.0"), separable("context.1"));
  const up = [[separable, separable], [separable, dense], [dense, dense]].map((kinds, level) =>
    chain(...kinds.map((kind, place) => kind(`up.${level}.${place}`))));
  const head = convolution("head.0");

  return ({ data, width, height }) => tf.tidy(() => {
    const pixels = tf.slice(tf.tensor(Float32Array.from(data), [1, height, width, 4]), [0, 0, 0, 0], [1, height, width, 3]);
    let features = stem(tf.div(tf.sub(pixels, 115), 58));
    const skips = down.map((stage) => (features = stage(features)));
    features = context(skips.pop());
    for (const stage of up) features = stage(tf.concat([doubled(features), skips.pop()], 3));
    const shuffled = tf.transpose(tf.reshape(head(features), [height / 4, width / 4, 2, 2, 2]), [0, 3, 1, 4, 2]);
    return doubled(tf.reshape(shuffled, [1, height / 2, width / 2, 2])).dataSync();
  });
}
