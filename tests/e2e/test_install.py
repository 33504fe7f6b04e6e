"""Installed trees, packages, and builds of instprof itself."""

import json
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from builds import (PROGRAM, assert_counts, assert_library_counts, assert_records, write_project)
from support import BUILD, ROOT, Box, Report, need

BUILD_TIME_LIMIT_S = 3000
NOBODY = 65534

pytestmark = pytest.mark.xdist_group("install")


@pytest.fixture(scope="module")
def public():
    """A folder outside the checkout that an unprivileged user can reach."""
    with tempfile.TemporaryDirectory(prefix="instprof-install-") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


def install(box, build, destination):
    """Install under a DESTDIR, and move the prefix to the destination."""
    stage = box.unused("stage")
    box.run("meson", "install", "-C", build, "--no-rebuild", env={"DESTDIR": stage})
    [programs] = stage.rglob("bin")
    shutil.move(programs.parent, destination)
    return destination


@pytest.fixture(scope="module")
def prefix(module_box, public):
    return install(module_box, BUILD, public / "moved, 前缀")


def use_only(box, prefix):
    box.env["PATH"] = f"{prefix}/bin:{os.environ['PATH']}"


def only(folder, pattern):
    [found] = folder.rglob(pattern)
    return found


def profile_as_a_user(prefix, public):
    home = Path(tempfile.mkdtemp(prefix="我的 项目 ", dir=public))
    box = Box(home)
    use_only(box, prefix)
    box.env["HOME"] = str(home)
    write_project(box)
    user = {}
    if os.geteuid() == 0:
        os.chown(home, NOBODY, NOBODY)
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": []}

    link = box.shell("instprof-cc --instprof-verbose -shared -fPIC lib.c -o libwork.so && "
                     "instprof-cc --instprof-verbose main.c ./libwork.so -o '程序 1'", **user)
    assert str(prefix) in link.stderr and str(ROOT) not in link.stderr
    for command in "'./程序 1'", "instprof record './程序 1'", "instprof run prog.c":
        box.shell(command, **user)
        report = Report(json.loads(box.shell("instprof report --json", **user).stdout))
        assert_counts(report)
        assert Path(report.function("work")["file"]).parent == home
    box.write("leak.c", "#include <stdlib.h>\nint main(void) { return !malloc(12345); }")
    box.shell("instprof run --heap leak.c", **user)
    assert json.loads(box.shell("instprof heap --json", **user).stdout)["peak_bytes"] >= 12345


def test_a_moved_tree_works_for_an_unprivileged_user(prefix, public):
    profile_as_a_user(prefix, public)


def test_the_shared_library_is_versioned_and_exports_only_public_symbols(box, prefix):
    library = only(prefix, "libinstprof.so")
    assert re.search(r"soname: \[libinstprof\.so\.\d+\]", box.run("readelf", "-d", library).stdout)
    interposed = set(only(prefix, "wrapped.txt").read_text().split()) | {"__asan_default_options"}
    public = re.compile(r"instprof_|__cyg_profile_func_|__fentry__$|__return__$")
    listing = box.run("nm", "-Dj", "--defined-only", library).stdout
    exported = re.findall(r"^(?!GLIBC_|INSTPROF_)\w+", listing, re.MULTILINE)
    assert "instprof_tag" in exported
    assert [name for name in exported if not public.match(name) and name not in interposed] == []
    assert (prefix / "include/instprof.h").exists()


def test_pkg_config(box, prefix):
    need("pkg-config")
    # Neither pkg-config's output nor -Wl, can hold the awkward characters of the prefix.
    (box.path / "prefix").symlink_to(prefix)
    folder = box.path / "prefix" / only(prefix, "pkgconfig").relative_to(prefix)
    box.write("prog.c", "#include <instprof.h>\n" + PROGRAM + "void f(void) { instprof_size(1); }")
    box.shell("gcc -flto -Wl,--as-needed prog.c $(pkg-config --cflags --libs instprof)",
              env={"PKG_CONFIG_PATH": folder})
    assert_records(box, "./a.out")


def test_cmake_package(box, prefix):
    need("cmake", "make")
    write_project(box)
    box.write("CMakeLists.txt", """
        cmake_minimum_required(VERSION 3.21)
        project(work C)
        find_package(instprof 0.1 REQUIRED)
        add_library(work STATIC lib.c)
        instprof_enable(work PROBES source OPTIONS --instprof-exclude=${EXCLUDED})
        add_executable(probed main.c)
        instprof_enable(probed)
        add_executable(plain main.c)
        target_link_libraries(probed work)
        target_link_libraries(plain work instprof::header)""")
    build = box.path / "build"
    for excluded in "leaf", "nothing":
        box.run("cmake", "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}", f"-DEXCLUDED={excluded}")
        box.run("cmake", "--build", build)
        assert box.report(box.direct(build / "probed")).calls("leaf") == 7 * (excluded != "leaf")
    assert_records(box, build / "probed")
    assert "libinstprof" not in box.run("readelf", "-d", build / "probed").stdout
    plain = box.report(box.direct(build / "plain"))
    assert_library_counts(plain)
    assert plain.calls("main") == 0


def test_every_command_and_wrapper_option_has_a_manual(box, prefix):
    need("scdoc")
    pages = {page.stem: page.read_text().replace("\\-", "-") for page in prefix.rglob("*.1")}
    commands = re.findall(r"\*instprof-(\w+)\*\(1\)\n\t", box.instprof("generate", "man").stdout)
    assert {"run", "check", "report"} <= set(commands)
    assert set(pages) == {"instprof", *(f"instprof-{name}" for name in [*commands, "cc", "c++"])}
    options = re.findall(r"\n  (--instprof-[a-z-]+)",
                         box.run("instprof-cc", "--instprof-help").stdout)
    assert options and [option for option in options if option not in pages["instprof-cc"]] == []


def test_completions_are_installed(box, prefix):
    for shell, path in ("bash", "bash-completion/completions/instprof"), \
                       ("zsh", "zsh/site-functions/_instprof"):
        assert (prefix / "share" / path).read_text() == box.instprof("generate", shell).stdout


def build_instprof(box, source, *options, env=None):
    build = source.parent / "build"
    box.run("meson", "setup", build, source, "--werror", *options, env=env)
    ninja = box.run("ninja", "-j2", "-k0", "-C", build, timeout=BUILD_TIME_LIMIT_S, status=None)
    assert re.findall(r".*(?:warning|error):.*", ninja.stdout) == []
    assert ninja.returncode == 0, ninja.stdout
    return build


def need_checkout():
    need("git")
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a Git checkout")


@pytest.mark.slow
def test_from_a_clone_with_clang(box, public):
    need("clang")
    need_checkout()
    source = box.path / "work/clone"
    box.run("git", "clone", ROOT.as_uri(), source)
    build = build_instprof(box, source, "--prefix=/opt/x y", "--libdir=lib64", env={"CC": "clang"})
    prefix = install(box, build, public / "clone")
    shutil.rmtree(source.parent)
    profile_as_a_user(prefix, public)


@pytest.mark.slow
def test_from_the_tarball_with_gcc(box, public):
    need_checkout()
    tarball = box.run(ROOT / "packaging/make-tarball", "packages").stdout.strip()
    source = box.path / "work/source"
    source.mkdir(parents=True)
    box.run("tar", "xf", tarball, "--strip-components=1", "-C", source)
    build = build_instprof(box, source, "--buildtype=release", env={"CC": "gcc"})
    prefix = install(box, build, public / "tarball")
    shutil.rmtree(source.parent)
    profile_as_a_user(prefix, public)


@pytest.mark.slow
def test_from_the_debian_package(box, public):
    need("dpkg-shlibdeps", "scdoc")
    package = box.run(ROOT / "packaging/make-deb", "packages",
                      timeout=BUILD_TIME_LIMIT_S).stdout.strip()
    depends = box.run("dpkg-deb", "--field", package, "Depends").stdout.strip()
    assert "libc6" in depends and "binutils" not in depends
    box.run("dpkg-checkbuilddeps", "-I", "-d", depends, os.devnull)

    # A root of its own leaves the system alone. Its empty database lacks the dependencies.
    root = public / "deb"
    (root / "var/lib/dpkg").mkdir(parents=True)
    box.run("dpkg", f"--root={root}", f"--log={box.path}/dpkg.log",
            "--force-depends,not-root,bad-path", "--install", package)
    assert "libbfd" not in box.run("readelf", "-d", root / "usr/bin/instprof").stdout
    profile_as_a_user(root / "usr", public)


@pytest.mark.slow
def test_against_conda_forges_libbfd(box):
    need("micromamba")
    conda = box.path / "conda"
    box.run("micromamba", "create", "-y", "-q", "-p", conda, "-c", "conda-forge",
            "binutils_impl_linux-64", timeout=BUILD_TIME_LIMIT_S)
    bfd = box.path / "bfd"
    bfd.mkdir()
    for name in ("include/bfd.h", "include/ansidecl.h", "include/symcat.h",
                 "include/diagnostics.h", "lib/libbfd.a", "lib/libsframe.a"):
        shutil.copy(conda / name, bfd)
    box.run("meson", "setup", "build", ROOT, "--werror", "-Doptimization=0",
            env={"CFLAGS": f"-isystem {bfd}", "LDFLAGS": f"-L{bfd}"})
    box.run("ninja", "-j2", "-C", "build", "bin/instprof", timeout=BUILD_TIME_LIMIT_S)
    [package] = conda.glob("conda-meta/binutils_impl*.json")
    version = json.loads(package.read_text())["version"]
    assert f"(GNU Binutils) {version}".encode() in (box.path / "build/bin/instprof").read_bytes()

    profile = box.direct(box.compile(PROGRAM))
    report = Report(json.loads(box.run("build/bin/instprof", "report", "--json", profile).stdout))
    assert_counts(report)
    assert report.function("leaf")["line"] == 4
