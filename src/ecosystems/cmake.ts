import type { Detected, Ecosystem } from './ecosystem.ts';
import type { Folder } from './shared/folder.ts';

const ENABLES_TESTS = /^[ \t]*(enable_testing\s*\(|include\s*\(\s*CTest\s*\))/im;
/** An option that builds the ordinary tests, such as `FMT_TEST` or `JSON_BuildTests`. */
const TEST_OPTION = /^[ \t]*option\s*\(\s*((?:[a-z\d]+_)?(?:(?:build|enable|with)_?)?(?:unit_?)?test(?:s|ing)?)\s/gim;

/** CMake is a last resort, because a package of another language may only use it to build an extension. */
export const cmake: Ecosystem = { name: 'cmake', language: 'C++', detect, isLastResort: true };

async function detect(folder: Folder): Promise<Detected | null> {
  const text = await folder.text('CMakeLists.txt');
  if (!ENABLES_TESTS.test(text)) return null;
  const options = new Set([...text.matchAll(TEST_OPTION)].map(([, name]) => `-D${name}=ON`));
  const build = folder.has('build') ? 'cmake-build' : 'build';
  return {
    // What `setup` creates is never committed, so the build folder is made there.
    setup: [[`cmake -S . -B ${build}`, ...options].join(' ')],
    gate: [
      `cmake --build ${build} --parallel "$(getconf _NPROCESSORS_ONLN)"`,
      `ctest --test-dir ${build} --output-on-failure --no-tests=error`,
    ],
  };
}
