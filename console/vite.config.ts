import { defineConfig } from 'vitest/config'

export default defineConfig({
  // The Go package internal/console embeds what it finds there.
  build: { outDir: '../internal/console/page/built', emptyOutDir: true, chunkSizeWarningLimit: 2000 },
  test: {
    projects: [
      { test: { name: 'unit', include: ['src/**/*.test.ts'] } },
      { test: { name: 'browser', include: ['e2e/**/*.test.ts'], fileParallelism: false, testTimeout: 180_000, hookTimeout: 180_000 } },
    ],
  },
})
