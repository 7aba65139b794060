# make            builds libdynpipe.a and libdynpipe.so
# make install    copies them, the header and dynpipe.pc to PREFIX
# make header     regenerates the header, with cbindgen

PREFIX ?= /usr/local
PROFILE ?= release
CARGO_TARGET_DIR ?= ../target

built := $(CARGO_TARGET_DIR)/$(patsubst dev,debug,$(PROFILE))
prefix := $(abspath $(PREFIX))
version := $(shell sed -n 's/^version = "\(.*\)"/\1/p' ../Cargo.toml)

.PHONY: build install header

build:
	cargo build --locked --profile $(PROFILE) -p dynpipe-ffi

# It does not build, so that `sudo make install` needs no Rust.
install:
	install -d "$(DESTDIR)$(prefix)/include" "$(DESTDIR)$(prefix)/lib/pkgconfig"
	install -m 644 "$(built)/libdynpipe.a" "$(built)/libdynpipe.so" "$(DESTDIR)$(prefix)/lib"
	install -m 644 include/dynpipe.h "$(DESTDIR)$(prefix)/include"
	sed 's|@PREFIX@|$(prefix)|; s|@VERSION@|$(version)|' dynpipe.pc.in \
		> "$(DESTDIR)$(prefix)/lib/pkgconfig/dynpipe.pc"

header:
	cbindgen --quiet --config cbindgen.toml --output include/dynpipe.h src/lib.rs
