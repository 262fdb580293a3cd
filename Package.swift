// swift-tools-version: 6.0
import Foundation
import PackageDescription

// msgpack-c changed its name in version 6, which Debian 12 and Ubuntu 22.04 do not have.
let hasOldMsgpack = ["x86_64", "aarch64"].contains {
  FileManager.default.fileExists(atPath: "/usr/lib/\($0)-linux-gnu/libmsgpackc.so")
}

// The client's C is linked into the program itself, where a name such as buffer_free could clash
// with one of the program's own. So each function that is not static gets a prefix.
func internalFunctions(in folder: String) -> [String] {
  let root = "\(Context.packageDirectory)/\(folder)"
  let files = (FileManager.default.subpaths(atPath: root) ?? []).filter { $0.hasSuffix(".c") }
  let texts = files.sorted().compactMap {
    try? String(contentsOfFile: "\(root)/\($0)", encoding: .utf8)
  }
  return texts.flatMap { $0.split(separator: "\n") }.compactMap { line in
    let words = line.prefix { $0 != "(" }.split { $0 == " " || $0 == "*" }
    let isDefinition = line.first!.isLetter && line.contains("(") && words.count > 1
    return isDefinition && !["static", "typedef"].contains(words[0]) ? String(words.last!) : nil
  }
}

let prefixes: [CSetting] = ["proto", "client/lib"].flatMap(internalFunctions)
  .filter { !$0.hasPrefix("metald_") }.map { .define($0, to: "metald_internal_\($0)") }

let package = Package(
  name: "metald",
  platforms: [.macOS(.v13)],
  products: [
    .library(name: "Metald", targets: ["Metald"]),
    .plugin(name: "MetaldBindings", targets: ["MetaldBindings"]),
  ],
  targets: [
    .target(name: "Metald", dependencies: ["MetaldBridge"], path: "client/swift/Metald"),
    // Its folder links to libmetald's sources, so a program needs no library of ours to run.
    .target(
      name: "MetaldBridge", dependencies: ["MetaldMsgpack"], path: "client/swift/bridge",
      cSettings: [
        .headerSearchPath("../../.."), .headerSearchPath("../../include"),
        .define("_GNU_SOURCE"), .define("_DARWIN_C_SOURCE"),
      ] + prefixes),
    .systemLibrary(
      name: "MetaldMsgpack", path: "client/swift/msgpack",
      pkgConfig: hasOldMsgpack ? "msgpack" : "msgpack-c",
      providers: [.brew(["msgpack"]), .apt(["libmsgpack-c-dev"])]),
    .plugin(name: "MetaldBindings", capability: .buildTool(), path: "client/swift/plugin"),
  ]
)
