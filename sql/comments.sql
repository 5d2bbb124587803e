-- Every object of the extension has a comment.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS pg_cron_cpp;
SELECT pg_describe_object(classid, objid, 0) AS uncommented
FROM pg_depend d
WHERE refobjid = (SELECT oid FROM pg_extension WHERE extname = 'pg_cron_cpp') AND deptype = 'e'
  AND NOT EXISTS (SELECT FROM pg_description c WHERE (c.classoid, c.objoid, c.objsubid) = (classid, d.objid, 0))
  -- Array and row types come with another object.
  AND NOT EXISTS (SELECT FROM pg_depend i WHERE (i.classid, i.objid, i.deptype) = (d.classid, d.objid, 'i'))
ORDER BY 1;
