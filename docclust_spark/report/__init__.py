"""`report.html`: one offline page, of a size that does not depend on the number of documents."""
