# The release archives, made from the last commit, and the check that they install.

DIST = $(EXTENSION)-$(EXTVERSION)
DEB_PACKAGES = build-essential debhelper git libboost-dev libpq-dev lintian postgresql-server-dev-all

.PHONY: check-version dist deb test-install
check-version:
	test "$$(grep -c '"version": "$(EXTVERSION)"' META.json)" -ge 2
	grep -q "^default_version = '$(EXTVERSION)'" $(EXTENSION).control
	head -n 1 debian/changelog | grep -qF '($(EXTVERSION))'

dist: check-version
	@mkdir -p build
	git archive --prefix=$(DIST)/ -o build/$(DIST).zip HEAD

deb: check-version
	@$(NEED) $(DEB_PACKAGES)
	rm -rf build/deb && mkdir -p build/deb
	git archive --prefix=$(DIST)/ HEAD | tar -x -C build/deb
	cd build/deb/$(DIST) && pg_buildext updatecontrol && MAKEFLAGS= dpkg-buildpackage -us -uc
	lintian --fail-on error,warning build/deb/*.changes
	@ls build/deb/*.deb

test-install:
	@$(NEED) debootstrap git
	@test/package/in-new-debian 2>&1 | $(TALLY)
