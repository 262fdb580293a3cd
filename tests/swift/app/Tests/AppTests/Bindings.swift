import Metald
import Scene
import XCTest

final class Bindings: DaemonTest {
  func testTypedFunctions() async throws {
    let kernels = try SceneKernels(client)
    var bodies = [Body(position: [0, 10, 0], mass: 2), Body(mass: 1)]
    try await kernels.fall(bodies: &bodies, height: 1.5)
    XCTAssertEqual(bodies.map(\.position.y), [7, -1.5])

    var result = [Float](repeating: 0, count: 1)
    try await kernels.lengths(
      points: [SIMD3<Float>(0, 3, 4)], result: &result, repeat_: 2, options: ["check": true])
    XCTAssertEqual(result, [10])
  }

  func testStructsWithPointers() throws {
    let springs = [Spring(stiffness: 2, rest: [0, 1, 0]), Spring(stiffness: 3, rest: [0, 2, 0])]
    let bodies = [Body(position: [0, 5, 0], mass: 4000)]
    let strands = [
      Strand(springs: springs, bodies: bodies, unused: [0]),
      Strand(
        springs: try client.upload(springs), bodies: try client.upload(bodies), unused: [0],
        self_: 1),
    ]
    let cloth = Cloth(
      strands: strands, forces: [Float](repeating: 0, count: 2), wind: [0, 0, 100],
      weights: [1, 2], flag: Flag(level: 0.5), pattern: [[0, 200]] as [[Float]])
    let result = try SceneKernels(client).pull(
      cloth: cloth, spare: [strands[0]], options: ["threads": 2])
    XCTAssertEqual(try result.output("cloth.forces") as [Float], [4308.5, 4318.5])
  }

  func testEveryKindOfMemberInEveryKindOfArray() throws {
    let kernels = try SceneKernels(client)
    let given = Everything(
      tight: Packed3(1, 2, 3), turn: Packed3([0, 1, 0], [0, 0, 1], [1, 0, 0]),
      truths: Padded3(true, false, true), grid: [[0, 5], [0, 0, 2]], wide: [1, 2, 3, 1 << 40],
      rough: BFloat16(1.5), many: [0, 6])
    let expected = Everything(
      tight: Packed3(3, 1, 2), turn: given.turn, truths: Padded3(false, true, false),
      grid: [[0, 5], [0, 0, 7]], in_: [Flag(), Flag(level: 1, on: true)], wide: [2, 4, 6, 1 << 41],
      rough: BFloat16(3), many: .init([0, 6] + [Float](repeating: 0, count: 34) + [7]))

    var (inline, resident) = (given, try client.upload([given]))
    var shared = try client.shared(Everything.self, shape: [1])
    shared[0] = given
    try kernels.touch(all: &inline)
    try kernels.touch(all: &resident)
    try kernels.touch(all: &shared)
    XCTAssertEqual([inline, try resident.read()[0], shared[0]], [expected, expected, expected])
  }
}
