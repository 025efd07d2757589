// The viewfinder, its photos, and the codes that it sees.
import { readCode } from "./checking.js";

const LONGEST_SIDE = 4096, SCAN_SIDE = 1280, JPEG_QUALITY = 0.92;
const video = document.querySelector("video");
let opening;

export function openCamera() {
  if (video.srcObject?.active === false) closeCamera();
  return opening ??= (async () => {
    const wanted = { facingMode: "environment", width: { ideal: LONGEST_SIDE }, height: { ideal: LONGEST_SIDE * 3 / 4 }, resizeMode: "none" };
    video.srcObject = await navigator.mediaDevices.getUserMedia({ video: wanted });
    await video.play();
  })().catch((error) => {
    closeCamera();
    throw error;
  });
}

export function closeCamera() {
  video.srcObject?.getTracks().forEach((track) => track.stop());
  video.srcObject = opening = null;
}

function frame(longestSide) {
  const scale = Math.min(1, longestSide / Math.max(video.videoWidth, video.videoHeight));
  const canvas = new OffscreenCanvas(Math.round(video.videoWidth * scale), Math.round(video.videoHeight * scale));
  canvas.getContext("2d").drawImage(video, 0, 0, canvas.width, canvas.height);
  return canvas;
}

// A still has the sensor's full detail, but not every browser can take one.
export async function takePhoto() {
  await openCamera();
  if (!window.ImageCapture) return frame(LONGEST_SIDE).convertToBlob({ type: "image/jpeg", quality: JPEG_QUALITY });
  const camera = new ImageCapture(video.srcObject.getVideoTracks()[0]), { imageWidth } = await camera.getPhotoCapabilities();
  return camera.takePhoto(imageWidth?.max ? { imageWidth: Math.min(imageWidth.max, LONGEST_SIDE) } : {});
}

// The text of the first bar code or QR code that it sees and that `isWanted`, or nothing once it is told to `stop`.
export async function scan(stop, isWanted) {
  await openCamera();
  while (!stop.aborted) {
    const canvas = frame(SCAN_SIDE), text = await readCode(canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height));
    if (text && isWanted(text) && !stop.aborted) return text;
    await new Promise((resume) => setTimeout(resume, 100));
  }
}
