import { defineConfig } from "vite";

const server = process.env.TEACHLOOP_URL ?? "http://127.0.0.1:8080";
const gateway = { target: server, changeOrigin: true, headers: { origin: server } };

export default defineConfig({
  resolve: { tsconfigPaths: true },
  build: {
    outDir: "../services/gateway/teachloop_gateway/static",
    emptyOutDir: true,
    // One small style sheet, so that the order of its rules doesn't depend on which page opened first.
    cssCodeSplit: false,
    modulePreload: { polyfill: false },
    license: { fileName: "licenses.txt" },
  },
  server: { proxy: { "^/(teachloop\\.v1\\.|media/|files)": gateway } },
});
