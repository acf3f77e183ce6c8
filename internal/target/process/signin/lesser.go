package signin

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
)

// This file gets real tokens that the target has to refuse, or may.

// otherResource is no server's.
const otherResource = "https://other.mcpfuzz.invalid/mcp"

// OtherAudience returns a token of the first user that is certain to be for another server only, or "".
// An authorization server may ignore the resource that it is asked for, so the token itself has to say so, or introspection.
func (s *Session) OtherAudience(ctx context.Context) string {
	return s.lesserToken("audience", func() *grant {
		g, err := s.obtain(ctx, 0, otherResource, s.scopes)
		if err != nil {
			return nil
		}
		audience := s.audience(ctx, g)
		if audience == otherResource || reflect.DeepEqual(audience, []any{otherResource}) {
			return g
		}
		return nil
	})
}

// LessScope returns a token of the first user that the authorization server says has only some of the scopes, or "".
func (s *Session) LessScope(ctx context.Context) string {
	return s.lesserToken("scope", func() *grant {
		if len(s.scopes) == 0 {
			return nil
		}
		g, err := s.obtain(ctx, 0, s.resource, s.scopes[:len(s.scopes)-1])
		if err != nil {
			return nil
		}
		granted, stated := g.Extra("scope").(string)
		if !stated && len(s.scopes) == 1 || slices.Contains(strings.Fields(granted), s.scopes[len(s.scopes)-1]) { // it has given its default
			return nil
		}
		return g
	})
}

// lesserToken asks once for a kind of token that is not to be had.
func (s *Session) lesserToken(kind string, obtain func() *grant) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	g, asked := s.lesser[kind]
	if s.grants[0] != nil && (!asked || g != nil && g.due()) {
		g = obtain()
		s.lesser[kind] = g
	}
	if g == nil {
		return ""
	}
	return g.AccessToken
}

// claims are what a JWT or an introspection says of a token.
type claims struct {
	Audience any     `json:"aud"`
	Subject  string  `json:"sub"`
	Expires  float64 `json:"exp"`
}

// jwtClaims returns no claims for an opaque token. The signature is not checked: the token comes straight from its issuer.
func jwtClaims(token string) (c claims) {
	if parts := strings.Split(token, "."); len(parts) == 3 {
		payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
		_ = json.Unmarshal(payload, &c)
	}
	return c
}

// audience returns a string or a list, or nil if it is not known.
func (s *Session) audience(ctx context.Context, g *grant) any {
	c := jwtClaims(g.AccessToken)
	if c.Audience != nil || s.server.Introspection == "" {
		return c.Audience
	}
	form := url.Values{"token": {g.AccessToken}}
	request := http.Request{Header: http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}}
	if g.account.Secret == "" {
		form.Set("client_id", g.account.ID)
	} else {
		request.SetBasicAuth(url.QueryEscape(g.account.ID), url.QueryEscape(g.account.Secret))
	}
	if s.exchangeJSON(ctx, http.MethodPost, s.server.Introspection, request.Header, form.Encode(), &c) != nil {
		return nil
	}
	return c.Audience
}
