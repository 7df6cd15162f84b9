"""The SFTP server, to which vendors' programs send files."""
