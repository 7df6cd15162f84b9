"""Pick-up: files are fetched on a schedule from an S3 prefix or a vendor's SFTP server."""
