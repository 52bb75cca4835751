# make install [PREFIX=/usr/local] [DESTDIR=], make uninstall, and make deb.
.PHONY: install uninstall deb

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
SHARE = $(DESTDIR)$(PREFIX)/share

install: all library
	install -d '$(DESTDIR)$(LIBDIR)/pkgconfig' '$(SHARE)/man/man1' '$(SHARE)/man/man5' \
		'$(SHARE)/bash-completion/completions'
	install -D -m 755 -t '$(DESTDIR)$(PREFIX)/bin' $(BUILD)/spillway
	install -D -m 644 -t '$(DESTDIR)$(PREFIX)/include' include/spillway.h
	install -m 644 -t '$(DESTDIR)$(LIBDIR)' $(BUILD)/$(SONAME) $(BUILD)/libspillway.a
	ln -sf $(SONAME) '$(DESTDIR)$(LIBDIR)/libspillway.so'
	install -D -m 644 -t '$(SHARE)/doc/spillway' README.md
	install -D -m 644 -t '$(SHARE)/doc/spillway/docs' docs/*.md docs/*.svg
	install -D -m 644 -t '$(SHARE)/doc/spillway/demo' jobs/demo/*.plan jobs/demo/*.ini
	install -m 755 -t '$(SHARE)/doc/spillway/demo' jobs/demo/run
	umask 022 && printf '%s\n' 'Name: spillway' 'Description: Batch jobs on data larger than memory' \
		'Version: $(VERSION)' 'Cflags: -I$(PREFIX)/include' 'Libs: -L$(LIBDIR) -lspillway' \
		'Libs.private: $(shell pkg-config --libs $(PACKAGES)) -lstdc++ -lm -pthread' \
		> '$(DESTDIR)$(LIBDIR)/pkgconfig/spillway.pc'
	umask 022 && $(BUILD)/spillway help spillway.1 > '$(SHARE)/man/man1/spillway.1'
	umask 022 && $(BUILD)/spillway help spillway-job.5 > '$(SHARE)/man/man5/spillway-job.5'
	umask 022 && $(BUILD)/spillway help bash > '$(SHARE)/bash-completion/completions/spillway'

uninstall:
	rm -f '$(DESTDIR)$(PREFIX)/bin/spillway' '$(DESTDIR)$(PREFIX)/include/spillway.h' \
		'$(DESTDIR)$(LIBDIR)'/libspillway.* '$(DESTDIR)$(LIBDIR)/pkgconfig/spillway.pc' \
		'$(SHARE)/man/man1/spillway.1' '$(SHARE)/man/man5/spillway-job.5' \
		'$(SHARE)/bash-completion/completions/spillway'
	rm -rf '$(SHARE)/doc/spillway'

# The program, the library and the Python package, as build/spillway_VERSION_ARCH.deb.
deb: all library python $(BUILD)/spillway-dynamic
	rm -rf $(BUILD)/deb
	$(MAKE) install DESTDIR=$(BUILD)/deb/debian/spillway PREFIX=/usr \
		LIBDIR=/usr/lib/$$(dpkg-architecture -q DEB_HOST_MULTIARCH)
	mk/build-deb $(BUILD) $(VERSION)
