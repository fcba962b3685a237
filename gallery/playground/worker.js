// Runs conjsym off the page's thread. It posts once when it is ready, and once for each request.
import { loadPyodide } from "./pyodide/pyodide.mjs";

const beside = (name) => new URL(name, import.meta.url).href;
const lastLine = (error) => String(error.message ?? error).trim().split("\n").at(-1);

async function packages() {
  const response = await fetch(beside("packages.zip"));
  if (!response.ok) throw new Error(`packages.zip gave status ${response.status}`);
  return response.arrayBuffer();
}

try {
  const [python, archive] = await Promise.all([
    loadPyodide({ indexURL: beside("pyodide/") }),
    packages(),
  ]);
  const extractDir = python.runPython("import site; site.getsitepackages()[0]");
  python.unpackArchive(archive, "zip", { extractDir });
  const answer = python.pyimport("bridge").answer_json;
  onmessage = ({ data }) => {
    try {
      postMessage(JSON.parse(answer(JSON.stringify(data))));
    } catch (error) {
      // After a fault below Python, such as a full stack, the interpreter cannot be used again.
      const restart = !(error instanceof python.ffi.PythonError);
      postMessage({ error: `conjsym failed on this model: ${lastLine(error)}`, restart });
    }
  };
  postMessage({});
} catch (error) {
  postMessage({ error: lastLine(error) });
}
