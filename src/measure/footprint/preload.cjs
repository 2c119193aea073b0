// Preloaded into one launch of a Node server, to log beside itself each file that the server loads.
// A line is a tab and a file, with no time before it, since Node times no import.
"use strict";

const fs = require("node:fs");
const path = require("node:path");

/** @returns {void} */
function watch() {
  const log = fs.openSync(path.join(__dirname, `${process.pid}.log`), "w");
  /** @type {(file: string) => void} */
  const record = (file) => void fs.writeSync(log, `\t${file}\n`);

  // Only the debugger sees ES modules and CommonJS alike.
  const session = new (require("node:inspector").Session)();
  session.connect();
  session.post("Debugger.enable");
  session.post("Debugger.setSkipAllPauses", { skip: true });
  const { fileURLToPath } = require("node:url");
  session.on("Debugger.scriptParsed", ({ params: { url } }) => {
    if (url.startsWith("file:///")) record(fileURLToPath(url));
    else if (path.isAbsolute(url)) record(url);
  });
  for (const extension of [".json", ".node"]) {
    const load = require.extensions[extension];
    require.extensions[extension] = (module, file) => {
      const loaded = load(module, file);
      record(file);
      return loaded;
    };
  }
  fs.writeSync(log, `entry\t${process.argv[1] ?? ""}\n`);
}

const isNpm = /^np[mx](-cli\.js)?$/.test(path.basename(process.argv[1] ?? ""));
if (require("node:worker_threads").isMainThread && !isNpm) watch();
