apiVersion: ravelin/v1
kind: Configuration
requireOwner:
  label: team
