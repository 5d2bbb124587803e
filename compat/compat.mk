# The script that moves a database from pg_cron, and the optional stand-in for that extension.

DATA += compat/pg_cron_cpp_from_pg_cron.sql

.PHONY: install-marker uninstall-marker
install-marker uninstall-marker:
	compat/marker/manage $(@:-marker=) '$(DESTDIR)$(datadir)/extension'
